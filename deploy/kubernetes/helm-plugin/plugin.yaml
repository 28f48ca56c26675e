# Helm 4 takes its post-renderers from plugins: helm plugin install deploy/kubernetes/helm-plugin
apiVersion: v1
type: postrenderer/v1
name: probe-agent
version: 1.0.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: probe-agent
      args: [inject]
