# Needs a network plugin that enforces policies.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [policies.yaml]
