# Three pods behind a Service, and a Job that calls it. From the repository's root:
#   go run ./cmd/probe-agent up -f examples/up --publish web=127.0.0.1:8080
# Then change VERSION below, or replicas, and save. Follow it at http://127.0.0.1:9911/,
# with `probe-agent status --watch`, or with `curl 127.0.0.1:8080`.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 3
  minReadySeconds: 2
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      terminationGracePeriodSeconds: 10
      containers:
        - name: app
          image: example.com/demo-app
          command: [go, tool, demo-app]
          args: ["-http=127.0.0.1:$(PORT)", "-say=$(GREETING) from $(POD), version $(VERSION)", -drain=1s]
          env:
            - {name: VERSION, value: "1"}
            # PORT makes the declared port movable: each pod gets a free one, and the probes and the Service follow.
            - {name: PORT, value: "8080"}
            - {name: GREETING, valueFrom: {configMapKeyRef: {name: web, key: greeting}}}
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          ports:
            - {name: http, containerPort: 8080}
          # Holds the other two back, here for long enough to compile the app.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 1
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 2
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports:
    - {port: 8080, targetPort: http}
---
# A variable is copied when its container starts, so a new greeting comes with the next rollout.
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  greeting: Hello
