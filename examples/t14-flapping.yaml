# The app is ready for 20 s at a time, and minReadySeconds asks for 30, so endpoint.available in
# /status stays false. With -sick-after=40s it is true for the last 10 s of each good spell.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: flapping
spec:
  minReadySeconds: 30
  selector:
    matchLabels: {app: flapping}
  template:
    metadata:
      labels: {app: flapping}
    spec:
      containers:
        - name: app
          command: [go, tool, demo-app, -sick-after=20s, -sick-for=5s]
          readinessProbe:
            httpGet: {path: /ready, port: 8080}
            periodSeconds: 1
            failureThreshold: 1
