# A pod for probe-agent@web.service. Copy it to /etc/probe-agent/web.yaml.
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  containers:
    - name: app
      # Stands for your app. It starts in /var/lib/probe-agent/web.
      command: [sh, -c, "echo ok >index.html && exec busybox httpd -f -p 127.0.0.1:8080"]
      ports:
        - {name: http, containerPort: 8080}
      startupProbe:
        tcpSocket: {port: http}
        periodSeconds: 1
        failureThreshold: 300
      readinessProbe:
        httpGet: {path: /, port: http}
        periodSeconds: 2
        timeoutSeconds: 2
        failureThreshold: 2
      livenessProbe:
        httpGet: {path: /, port: http}
        periodSeconds: 3
        timeoutSeconds: 2
