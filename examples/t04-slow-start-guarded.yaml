# The slow starter, with a startup probe that holds liveness back. It is never restarted.
# It is neither started nor ready until 35 s, though it has no readiness probe.
# Bad on purpose: no-readiness-probe
apiVersion: v1
kind: Pod
metadata:
  name: slow-start-guarded
spec:
  containers:
    - name: app
      command: [go, tool, demo-app, -load=30s, -ignore-term]
      startupProbe:
        httpGet: {path: /healthz, port: 8080}
        periodSeconds: 5
        failureThreshold: 12
      livenessProbe:
        httpGet: {path: /healthz, port: 8080}
        periodSeconds: 5
        failureThreshold: 3
