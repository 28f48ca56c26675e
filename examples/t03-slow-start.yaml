# The app needs 30 s to load, and liveness allows it 15, so it never gets to stay.
# It ignores SIGTERM: SIGKILL comes at 45 s (exit code 137), and again at 90 s.
# To see the mend: probe-agent lint -f examples/t03-slow-start.yaml --startup-time 30s
# Bad on purpose: no-readiness-probe
apiVersion: v1
kind: Pod
metadata:
  name: slow-start
spec:
  containers:
    - name: app
      command: [go, tool, demo-app, -load=30s, -ignore-term]
      livenessProbe:
        httpGet: {path: /healthz, port: 8080}
        periodSeconds: 5
        failureThreshold: 3
