# Running, but not ready until you `touch /tmp/readiness-by-file`. Remove the file, and the pod
# is not ready 10 to 15 s later. Readiness never restarts anything.
apiVersion: v1
kind: Pod
metadata:
  name: readiness-by-file
spec:
  containers:
    - name: app
      command: [sleep, "3600"]
      readinessProbe:
        exec:
          command: [cat, /tmp/readiness-by-file]
        initialDelaySeconds: 5
        periodSeconds: 5
