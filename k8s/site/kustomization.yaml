# One deployment: name your images here and in config.yaml, and make secrets/ as docs/deploy.md says.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
components: []  # any of ../components/*
images:
  - {name: leadline-coordinator, newName: localhost/leadline-coordinator, newTag: 0.1.0}
  - {name: leadline-models, newName: localhost/leadline-models, newTag: 0.1.0}
  - {name: leadline-simulation, newName: localhost/leadline-simulation, newTag: 0.1.0}
configMapGenerator:
  - {name: leadline-config, namespace: leadline, files: [config.yaml]}
secretGenerator:
  - {name: leadline-tls, namespace: leadline, files: [secrets/ca.crt, secrets/tls.crt, secrets/tls.key]}
  - {name: leadline-coordinator-tokens, namespace: leadline, files: [secrets/tokens, secrets/service-token]}
  - {name: leadline-service-tokens, namespace: leadline, files: [tokens=secrets/service-tokens]}
  - {name: leadline-database, namespace: leadline, files: [password=secrets/database-password]}
