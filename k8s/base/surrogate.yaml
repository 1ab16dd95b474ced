apiVersion: apps/v1
kind: Deployment
metadata: {name: leadline-surrogate, namespace: leadline}
spec:
  selector:
    matchLabels: {app.kubernetes.io/component: surrogate}
  template:
    metadata:
      labels: {app.kubernetes.io/component: surrogate}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: service
          image: leadline-models
          args: [surrogate]
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 4Gi}
      volumes:
        - name: tokens
          secret: {secretName: leadline-service-tokens, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata: {name: leadline-surrogate, namespace: leadline}
spec:
  clusterIP: None  # the name gives every replica's address, and the coordinator spreads its calls over them
  selector: {app.kubernetes.io/component: surrogate}
  ports:
    - {name: grpc, port: 7410}
