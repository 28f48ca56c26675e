# The slow starter, with a fixed delay in place of a startup probe. It is never restarted,
# but it counts as ready for the 30 s in which it cannot answer.
# Bad on purpose: no-readiness-probe
apiVersion: v1
kind: Pod
metadata:
  name: slow-start-delayed
spec:
  containers:
    - name: app
      command: [go, tool, demo-app, -load=30s, -ignore-term]
      livenessProbe:
        httpGet: {path: /healthz, port: 8080}
        initialDelaySeconds: 35
        periodSeconds: 5
        failureThreshold: 3
