apiVersion: apps/v1
kind: Deployment
metadata: {name: leadline-geometry, namespace: leadline}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: geometry}
  template:
    metadata:
      labels: {app.kubernetes.io/component: geometry}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: service
          image: leadline-simulation
          args: [geometry]
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {cpu: "1", memory: 512Mi}
      volumes:
        - name: tokens
          secret: {secretName: leadline-service-tokens, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata: {name: leadline-geometry, namespace: leadline}
spec:
  clusterIP: None  # the name gives every replica's address, and the coordinator spreads its calls over them
  selector: {app.kubernetes.io/component: geometry}
  ports:
    - {name: grpc, port: 7410}
