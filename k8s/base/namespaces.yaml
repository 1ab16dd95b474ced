apiVersion: v1
kind: Namespace
metadata:
  name: leadline
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# Whoever may create a Job may mount any secret of its namespace, so simulations have one of their own.
apiVersion: v1
kind: Namespace
metadata:
  name: leadline-runs
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
