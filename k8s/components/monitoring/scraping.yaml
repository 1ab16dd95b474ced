apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {name: leadline, namespace: leadline}
spec:
  jobLabel: app.kubernetes.io/name  # so that job="leadline"
  selector:
    matchLabels: {app.kubernetes.io/name: leadline}
  podMetricsEndpoints:
    - port: plain
