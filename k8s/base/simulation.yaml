apiVersion: apps/v1
kind: Deployment
metadata: {name: leadline-simulation, namespace: leadline}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: simulation}
  template:
    metadata:
      labels: {app.kubernetes.io/component: simulation}
    spec:
      serviceAccountName: leadline-simulation
      containers:
        - name: service
          image: leadline-simulation
          args: [simulation]
          env:
            - {name: LEADLINE_CONFIG, value: /etc/leadline/config/config.yaml}
          volumeMounts:
            - {name: config, mountPath: /etc/leadline/config, readOnly: true}
          resources:
            requests: {cpu: 100m, memory: 384Mi}
            limits: {cpu: "1", memory: 2Gi}
      volumes:
        - name: tokens
          secret: {secretName: leadline-service-tokens, defaultMode: 0440}
        - name: config
          configMap: {name: leadline-config}
---
apiVersion: v1
kind: Service
metadata: {name: leadline-simulation, namespace: leadline}
spec:
  clusterIP: None  # the name gives every replica's address, and the coordinator spreads its calls over them
  selector: {app.kubernetes.io/component: simulation}
  ports:
    - {name: grpc, port: 7410}
