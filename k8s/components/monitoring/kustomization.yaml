# For the Prometheus Operator, and a Grafana whose sidecar loads labelled ConfigMaps, as in kube-prometheus-stack.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [scraping.yaml, rules.yaml]
configMapGenerator:
  - name: leadline-dashboard
    namespace: leadline
    files: [leadline.json=dashboard.json]
    options:
      disableNameSuffixHash: true
      labels: {grafana_dashboard: "1"}
