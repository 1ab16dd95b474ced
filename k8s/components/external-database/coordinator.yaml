apiVersion: apps/v1
kind: Deployment
metadata: {name: leadline-coordinator, namespace: leadline}
spec:
  template:
    spec:
      containers:
        - name: service
          env:
            - name: LEADLINE_DATABASE
              value: null
              valueFrom:
                secretKeyRef: {name: leadline-external-database, key: url}
            - {name: PGPASSWORD, $patch: delete}
            - {name: PGSSLROOTCERT, value: /etc/leadline/database/ca.crt}
          volumeMounts:
            - {name: database, mountPath: /etc/leadline/database, readOnly: true}
      volumes:
        - name: database
          secret:
            secretName: leadline-external-database
            items: [{key: ca.crt, path: ca.crt}]
