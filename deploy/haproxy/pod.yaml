# A backend for haproxy.cfg. Start each in a directory of its own:
#   ADDRESS=127.0.0.2 probe-agent run -f pod.yaml --host 127.0.0.2 --web.listen-address 127.0.0.2:9911
# Remove the file `ready` there to take it out of service with no restart.
apiVersion: v1
kind: Pod
metadata:
  name: backend
spec:
  containers:
    - name: app
      # Stands for your app. It answers with its address.
      command: [sh, -c, 'echo "$ADDRESS" >index.html && touch ready && exec busybox httpd -f -p "$ADDRESS:8080"']
      readinessProbe:
        httpGet: {path: /ready, port: 8080}
        periodSeconds: 2
        timeoutSeconds: 2
        failureThreshold: 2
      livenessProbe:
        tcpSocket: {port: 8080}
      lifecycle:
        preStop:
          sleep: {seconds: 5} # /readyz fails at once, and the app serves on for this long
