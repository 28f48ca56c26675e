# Both look at the whole repository, since a finding can depend on a Service or a kustomization in a file that has not changed.
- id: probe-agent-lint
  name: probe-agent lint
  description: Find dangerous or useless probe settings in Kubernetes manifests.
  language: golang
  entry: probe-agent lint
  args: [.]
  files: \.(ya?ml|json|kyaml)$
  pass_filenames: false
- id: probe-agent-lint-system
  name: probe-agent lint
  description: The same, with the probe-agent that is installed.
  language: system
  entry: probe-agent lint
  args: [.]
  files: \.(ya?ml|json|kyaml)$
  pass_filenames: false
