# One replica of a service at a time. A lone replica may still go, so that no node is kept from draining.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: leadline-coordinator, namespace: leadline}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: coordinator}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: leadline-surrogate, namespace: leadline}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: surrogate}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: leadline-candidate, namespace: leadline}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: candidate}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: leadline-geometry, namespace: leadline}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: geometry}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: leadline-simulation, namespace: leadline}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: simulation}
