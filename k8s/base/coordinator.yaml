apiVersion: apps/v1
kind: Deployment
metadata: {name: leadline-coordinator, namespace: leadline}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: coordinator}
  template:
    metadata:
      labels: {app.kubernetes.io/component: coordinator}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: service
          image: leadline-coordinator
          args:
            - coordinator
            - --web-port=7411
            - --web-name=leadline-coordinator.leadline.svc
            - --surrogate=leadline-surrogate:7410
            - --candidate=leadline-candidate:7410
            - --geometry=leadline-geometry:7410
            - --simulation=leadline-simulation:7410
          env:
            - {name: LEADLINE_TOKEN_FILE, value: /etc/leadline/tokens/service-token}
            - {name: LEADLINE_DATABASE, value: "postgresql://leadline@leadline-postgres/leadline"}
            - {name: PGSSLMODE, value: verify-full}
            - {name: PGSSLROOTCERT, value: /etc/leadline/tls/ca.crt}
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: leadline-database, key: password}
          ports:
            - {name: pages, containerPort: 7411}
          resources:
            requests: {cpu: 250m, memory: 384Mi}
            limits: {cpu: "2", memory: 2Gi}
      volumes:
        - name: tokens
          secret: {secretName: leadline-coordinator-tokens, defaultMode: 0440}
---
apiVersion: v1
kind: Service
metadata: {name: leadline-coordinator, namespace: leadline}
spec:
  selector: {app.kubernetes.io/component: coordinator}
  ports:
    - {name: grpc, port: 7410}
    - {name: pages, port: 7411}
