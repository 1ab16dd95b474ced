# A replica does one piece of maths at a time, so more than 600m of CPU means that calls have begun to queue.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: leadline-surrogate, namespace: leadline}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: leadline-surrogate}
  minReplicas: 1
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: AverageValue, averageValue: 600m}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: leadline-candidate, namespace: leadline}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: leadline-candidate}
  minReplicas: 1
  maxReplicas: 8
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: AverageValue, averageValue: 600m}
