# Takes the database from the key `url` of the secret leadline-external-database, and runs no PostgreSQL.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      $patch: delete
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: leadline-postgres, namespace: leadline}
  - patch: |
      $patch: delete
      apiVersion: v1
      kind: Service
      metadata: {name: leadline-postgres, namespace: leadline}
  - path: coordinator.yaml
