# Send the agent SIGTERM. The endpoint is terminating and not ready at once.
# The app finishes its work in 4 s, well within the grace period, and the exit status is 0.
apiVersion: v1
kind: Pod
metadata:
  name: clean-stop
spec:
  terminationGracePeriodSeconds: 20
  containers:
    - name: app
      command: [go, tool, demo-app, -drain=4s]
      readinessProbe:
        httpGet: {path: /ready, port: 8080}
        periodSeconds: 1
