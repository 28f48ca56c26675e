# Send the agent SIGTERM. The app ignores it, so SIGKILL follows 10 s later,
# and the exit status is 137.
apiVersion: v1
kind: Pod
metadata:
  name: deaf-stop
spec:
  terminationGracePeriodSeconds: 10
  containers:
    - name: app
      command: [sh, -c, "trap '' TERM; exec sleep 3600"]
