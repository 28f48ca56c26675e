# podman build -t localhost/probe-agent . && podman kube play deploy/podman/pod.yaml
# The agent is attached: it runs exec probes inside the app's container, and kills the app when
# liveness fails. podman then restarts it.
apiVersion: v1
kind: Pod
metadata:
  name: web
spec:
  shareProcessNamespace: true # lets the agent see the app
  restartPolicy: Always
  containers:
    - name: app
      image: busybox:stable # stands for your app
      command: [sh, -c, "echo ok >/tmp/index.html && exec httpd -f -p 8080 -h /tmp"]
      securityContext: {runAsUser: 65532, runAsGroup: 65532, allowPrivilegeEscalation: false}
    - name: agent
      image: localhost/probe-agent
      args: [monitor, --process=httpd]
      ports:
        - {name: metrics, containerPort: 9911, hostPort: 9911, hostIP: 127.0.0.1}
      securityContext:
        # As the app's user it may signal the app. Entering the app's root takes one capability.
        runAsUser: 65532
        runAsGroup: 65532
        capabilities: {drop: [ALL], add: [SYS_CHROOT]}
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
      env:
        # The probes stand here, and not on the app, so that podman does not act on them too.
        - name: PROBE_AGENT_CONFIG
          value: |
            name: app
            startupProbe:
              tcpSocket: {port: 8080}
              periodSeconds: 1
              failureThreshold: 60
            readinessProbe:
              exec: {command: [cat, /tmp/index.html]} # neither is in the agent's image
              periodSeconds: 5
              timeoutSeconds: 2
              failureThreshold: 1
            livenessProbe:
              httpGet: {path: /, port: 8080}
              periodSeconds: 3
              timeoutSeconds: 2
