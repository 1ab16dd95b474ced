# What the five services share.
apiVersion: apps/v1
kind: Deployment
metadata: {name: every-service}
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "7412"}
    spec:
      enableServiceLinks: false  # they would be variables named LEADLINE_*
      terminationGracePeriodSeconds: 30  # the sleep below, and 20 s to drain
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: leadline}
          matchLabelKeys: [app.kubernetes.io/component]
      containers:
        - name: service
          imagePullPolicy: IfNotPresent
          command: [leadline, serve, --host=0.0.0.0, --port=7410, --metrics-port=7412, --data=/tmp/data]
          env:
            - {name: LEADLINE_TLS_CERT, value: /etc/leadline/tls/tls.crt}
            - {name: LEADLINE_TLS_KEY, value: /etc/leadline/tls/tls.key}
            - {name: LEADLINE_TLS_CA, value: /etc/leadline/tls/ca.crt}
            - {name: LEADLINE_TOKENS, value: /etc/leadline/tokens/tokens}
          ports:
            - {name: grpc, containerPort: 7410}
            - {name: plain, containerPort: 7412}
          startupProbe:
            httpGet: {path: /readyz, port: plain}
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: plain}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: plain}
            periodSeconds: 10
            timeoutSeconds: 10
            failureThreshold: 6
          lifecycle:
            preStop:
              sleep: {seconds: 3}  # goes on serving while its address is withdrawn
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tls, mountPath: /etc/leadline/tls, readOnly: true}
            - {name: tokens, mountPath: /etc/leadline/tokens, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tls
          secret: {secretName: leadline-tls, defaultMode: 0440}
        - name: tmp
          emptyDir: {sizeLimit: 1Gi}
