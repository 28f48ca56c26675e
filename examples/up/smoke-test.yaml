# Runs once, and prints what the Service answers.
apiVersion: batch/v1
kind: Job
metadata:
  name: smoke-test
spec:
  activeDeadlineSeconds: 600
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: client
          image: example.com/demo-app
          command: [go, tool, demo-app]
          args: ["-fetch=http://$(WEB_SERVICE_HOST):$(WEB_SERVICE_PORT)/"]
