# Send the agent SIGTERM. Both hooks run at once, and each app gets its SIGTERM after 5 s.
# Those 5 s count against the grace period: the app that ignores it is killed at 8 s, not 13.
apiVersion: v1
kind: Pod
metadata:
  name: pre-stop
spec:
  terminationGracePeriodSeconds: 8
  containers:
    - name: exec-hook
      command: [sleep, "3600"]
      lifecycle:
        preStop:
          exec:
            command: [sleep, "5"]
    - name: sleep-hook
      command: [sh, -c, "trap '' TERM; exec sleep 3600"]
      lifecycle:
        preStop:
          sleep: {seconds: 5}
