# A postStart hook makes the file that readiness looks for, so the pod is ready within 2 s.
# After `rm /tmp/post-start` it is not ready within 2 s.
apiVersion: v1
kind: Pod
metadata:
  name: post-start
spec:
  containers:
    - name: app
      command: [sleep, "3600"]
      lifecycle:
        postStart:
          exec:
            command: [touch, /tmp/post-start]
      readinessProbe:
        exec:
          command: [cat, /tmp/post-start]
        periodSeconds: 2
        failureThreshold: 1
