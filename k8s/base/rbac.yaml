# Only the simulation service calls the API server, and only about the namespace of the runs.
apiVersion: v1
kind: ServiceAccount
metadata: {name: leadline-simulation, namespace: leadline}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: leadline-simulation, namespace: leadline-runs}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods, events], verbs: [list, watch]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: leadline-simulation, namespace: leadline-runs}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: leadline-simulation}
subjects:
  - {kind: ServiceAccount, name: leadline-simulation, namespace: leadline}
