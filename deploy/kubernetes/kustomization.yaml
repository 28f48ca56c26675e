# kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml

# Build the image from the Dockerfile, push it, and put its name and tag here.
images:
  - name: probe-agent
    newName: probe-agent
    newTag: latest

# With the Prometheus Operator:
# components: [podmonitor]
