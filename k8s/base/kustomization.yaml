# Everything but the secrets and the operator's configuration, which ../site adds.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespaces.yaml
  - rbac.yaml
  - coordinator.yaml
  - surrogate.yaml
  - candidate.yaml
  - geometry.yaml
  - simulation.yaml
  - postgres.yaml
labels:
  - pairs: {app.kubernetes.io/name: leadline}
    includeSelectors: true
patches:
  - path: every-service.yaml
    target: {kind: Deployment}
