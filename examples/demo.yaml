# The app turns sick 5 s after each start. It goes not ready, is restarted, and recovers.
#   probe-agent run -f examples/demo.yaml
apiVersion: v1
kind: Pod
metadata:
  name: demo
spec:
  terminationGracePeriodSeconds: 5
  containers:
    - name: app
      command: [go, tool, demo-app, -http=127.0.0.1:8080, -tcp=127.0.0.1:8081, -grpc=127.0.0.1:8082, -sick-after=5s]
      ports:
        - {name: http, containerPort: 8080}
      # Holds the other two back, here for long enough to compile the app.
      startupProbe:
        tcpSocket: {port: 8081}
        periodSeconds: 1
        failureThreshold: 120
      readinessProbe:
        grpc: {port: 8082}
        periodSeconds: 1
        failureThreshold: 1
      livenessProbe:
        httpGet: {path: /healthz, port: http}
        periodSeconds: 2
        timeoutSeconds: 2
        failureThreshold: 3
