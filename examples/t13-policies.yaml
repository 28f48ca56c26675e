# Three ways to end, under the policy that you choose with --restart-policy:
#   Never      nothing is restarted; the pod is Failed, and the exit status is 1
#   OnFailure  `fails` and `unhealthy` are restarted
#   Always     all three are restarted
# With --container succeeds, the pod is Succeeded unless the policy is Always.
# The sidecar is restarted under every policy, for as long as the pod lasts.
apiVersion: v1
kind: Pod
metadata:
  name: policies
spec:
  restartPolicy: Never
  initContainers:
    - name: sidecar
      restartPolicy: Always
      command: [sleep, "2"]
  containers:
    - name: succeeds
      command: [sh, -c, "sleep 3; exit 0"]
    - name: fails
      command: [sh, -c, "sleep 3; exit 1"]
    - name: unhealthy
      command: [sleep, "3600"]
      livenessProbe:
        exec:
          command: ["false"]
        periodSeconds: 2
        failureThreshold: 2
