# The server answers 200 for 10 s, then 500. It is restarted at 18, 36 and 54 s.
# The kill at 72 s is the first that leads to CrashLoopBackOff.
# Bad on purpose: no-readiness-probe
apiVersion: v1
kind: Pod
metadata:
  name: sick-server
spec:
  containers:
    - name: app
      command: [go, tool, demo-app, -sick-after=10s]
      livenessProbe:
        httpGet: {path: /healthz, port: 8080}
        periodSeconds: 3
        failureThreshold: 3
