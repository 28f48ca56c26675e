# The agent beside an app that something else started, and that is sick for 6 s in every 14:
#   go tool demo-app -tcp=127.0.0.1:8081 -grpc=127.0.0.1:8082 -sick-after=8s -sick-for=6s &
#   probe-agent monitor -f examples/monitor.yaml
# Then ask it: curl 127.0.0.1:9911/readyz, or /livez, /status and /metrics. Nothing is killed.
apiVersion: v1
kind: Pod
metadata:
  name: monitored
spec:
  containers:
    - name: app
      ports:
        - {name: http, containerPort: 8080}
        - {name: tcp, containerPort: 8081}
        - {name: grpc, containerPort: 8082}
      startupProbe:
        tcpSocket: {port: tcp}
        periodSeconds: 1
        failureThreshold: 120
      readinessProbe:
        grpc: {port: 8082}
        periodSeconds: 1
        failureThreshold: 1
      livenessProbe:
        httpGet: {path: /healthz, port: http}
        periodSeconds: 1
        timeoutSeconds: 1
        failureThreshold: 3
