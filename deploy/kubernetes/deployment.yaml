# An app with the agent as a native sidecar (Kubernetes 1.30 or later). The kubelet does the killing.
# The agent runs the same network probes beside it, and tells why they fail and how long they take.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: web}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: web
        probe-agent/scrape: "true" # what the PodMonitor selects
    spec:
      automountServiceAccountToken: false # the agent never calls the API
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        # It has no probes of its own. /readyz and /livez speak of the app, and a watcher should
        # never take the pod out of service.
        - name: probe-agent
          image: probe-agent
          imagePullPolicy: IfNotPresent
          restartPolicy: Always # makes it a sidecar: it starts before the app and stops after it
          args: [monitor, --file=/etc/probe-agent/deployment.yaml, --container=app, --host=$(POD_IP), --log.format=json]
          env:
            - name: POD_IP # where the kubelet aims
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
          ports:
            - {name: agent-metrics, containerPort: 9911}
          # Measured; see docs/deployment.md. No CPU limit, since throttling would delay the probes.
          resources:
            requests: {cpu: 5m, memory: 20Mi}
            limits: {memory: 48Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: probe-agent, mountPath: /etc/probe-agent, readOnly: true}
      containers:
        - name: app
          image: nginxinc/nginx-unprivileged:stable-alpine # stands for your app
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            tcpSocket: {port: http}
            periodSeconds: 2
            failureThreshold: 30
          readinessProbe:
            httpGet: {path: /, port: http}
            periodSeconds: 5
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /, port: http}
            timeoutSeconds: 3
          lifecycle:
            preStop:
              sleep: {seconds: 5} # until the Service has stopped sending requests
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      volumes:
        - name: probe-agent
          configMap: {name: probe-agent}
