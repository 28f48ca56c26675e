# The app never starts to listen. It is killed at 300 s, which is 30 attempts 10 s apart.
# Liveness and readiness never run.
apiVersion: v1
kind: Pod
metadata:
  name: startup-budget
spec:
  containers:
    - name: app
      command: [sleep, "3600"]
      startupProbe:
        httpGet: {path: /healthz, port: 8080}
        periodSeconds: 10
        failureThreshold: 30
      livenessProbe:
        httpGet: {path: /healthz, port: 8080}
      readinessProbe:
        httpGet: {path: /ready, port: 8080}
