# The app makes a file and removes it after 30 s. Three failures, each with cat's own error,
# get it killed at 40 to 45 s.
apiVersion: v1
kind: Pod
metadata:
  name: vanishing-file
spec:
  containers:
    - name: liveness
      command:
        - sh
        - -c
        - touch /tmp/vanishing-file; sleep 30; rm /tmp/vanishing-file; exec sleep 600
      livenessProbe:
        exec:
          command: [cat, /tmp/vanishing-file]
        initialDelaySeconds: 5
        periodSeconds: 5
