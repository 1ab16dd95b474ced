apiVersion: apps/v1
kind: StatefulSet
metadata: {name: leadline-postgres, namespace: leadline}
spec:
  serviceName: leadline-postgres
  selector:
    matchLabels: {app.kubernetes.io/component: postgres}
  template:
    metadata:
      labels: {app.kubernetes.io/component: postgres}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: postgres
          image: docker.io/library/postgres:17-bookworm
          imagePullPolicy: IfNotPresent
          args:
            - postgres
            - --ssl=on
            - --ssl_cert_file=/etc/leadline/tls/tls.crt
            - --ssl_key_file=/etc/leadline/tls/tls.key
            - --max_connections=200
          env:
            - {name: PGDATA, value: /var/lib/postgresql/data/leadline}
            - {name: POSTGRES_USER, value: leadline}
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: leadline-database, key: password}
          ports:
            - {name: postgres, containerPort: 5432}
          # No liveness probe: the container ends with the server, and a restart would only prolong a recovery.
          readinessProbe:
            exec:
              command: [pg_isready, --host=127.0.0.1, --username=leadline]
            periodSeconds: 3
            timeoutSeconds: 5
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {cpu: "2", memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/postgresql/data}
            - {name: tls, mountPath: /etc/leadline/tls, readOnly: true}
            - {name: sockets, mountPath: /var/run/postgresql}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tls
          secret: {secretName: leadline-tls, defaultMode: 0440}
        - {name: sockets, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: v1
kind: Service
metadata: {name: leadline-postgres, namespace: leadline}
spec:
  selector: {app.kubernetes.io/component: postgres}
  ports:
    - {name: postgres, port: 5432}
