version: "2"
run:
  build-tags: [integration, lab]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocritic
    - gocyclo
    - intrange
    - misspell
    - modernize
    - nilnesserr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    gocyclo:
      min-complexity: 22
    modernize:
      # Tests join a few strings in loops, where a builder would only be noise.
      disable: [stringsbuilder]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets:
      # Errors from Close and from printing, about which nothing can be done.
      - std-error-handling
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
