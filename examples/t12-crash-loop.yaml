# The app exits 1 at once. The first restart is immediate; then come waits of 10, 20, 40 … 300 s.
# Ten minutes of running would reset the wait. To see it sooner: --backoff.initial 1s
apiVersion: v1
kind: Pod
metadata:
  name: crash-loop
spec:
  containers:
    - name: app
      command: [sh, -c, "echo cannot reach the database; exit 1"]
