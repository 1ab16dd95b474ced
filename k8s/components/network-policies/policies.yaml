# Simulations reach nothing and nothing reaches them. A licence server needs a further policy.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: leadline-runs, namespace: leadline-runs}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
# Any pod may look up names, and be scraped. The rest is denied unless a policy below allows it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: leadline-default, namespace: leadline}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 7412}]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: leadline-coordinator, namespace: leadline}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: coordinator}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 7410}, {port: 7411}]
  egress:
    - to: [{podSelector: {}}]
      ports: [{port: 7410}]
    - ports: [{port: 5432}]  # anywhere, as the database may be external
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: leadline-behind-the-coordinator, namespace: leadline}
spec:
  podSelector:
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [surrogate, candidate, geometry, simulation, postgres]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/component: coordinator}
      ports: [{port: 7410}, {port: 5432}]
---
# The API server's address differs from cluster to cluster, so only its usual ports are named.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: leadline-simulation, namespace: leadline}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/component: simulation}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 443}, {port: 6443}]
