# Init containers and sidecars.

- name: init-is-retried-in-place
  differs:
  - {row: D23, sometimes: true, fact: second lastState, kubelet: "empty", agent: "terminated Error 2"}
  ordered: true
  spec:
    initContainers:
    - {name: first, args: [-lasts 2s]}
    - {name: second, args: [-lasts 3s -code 1, -lasts 3s -code 2, -lasts 3s]}
    containers:
    - {name: app, args: [-lasts 3s -code 1, ""]}

- name: init-never-finishes
  spec:
    initContainers:
    - {name: first, args: [-lasts 2s]}
    - {name: second}
    - {name: third}
    containers:
    - {name: app}

- name: init-fails-behind-a-sidecar
  ordered: true
  spec:
    restartPolicy: Never
    initContainers:
    - name: sidecar
      restartPolicy: Always
      startupProbe: &startup
        httpGet: {host: 127.0.0.1, port: http, path: /startup}
        initialDelaySeconds: 5
        periodSeconds: 3
        timeoutSeconds: 3
    - {name: setup, args: [-lasts 3s -code 6]}
    containers:
    - {name: app}

- name: sidecar-startup-kill-holds-the-app
  differs:
  - {row: D23, sometimes: true, fact: sidecar lastState, kubelet: "empty", agent: "terminated Completed 0"}
  ordered: true
  spec:
    initContainers:
    - {name: sidecar, restartPolicy: Always, args: [-startup F, -startup FS], startupProbe: *startup}
    containers:
    - {name: app}

- name: sidecar-liveness-kill-under-never
  differs:
  - {row: D23, sometimes: true, fact: sidecar lastState, kubelet: "empty", agent: "terminated Completed 0"}
  spec:
    restartPolicy: Never
    initContainers:
    - name: sidecar
      restartPolicy: Always
      args: [-live SSF, ""]
      livenessProbe: {<<: *startup, httpGet: {host: 127.0.0.1, port: http, path: /live}}
    containers:
    - {name: app}

- name: sidecar-crashes-during-init
  differs:
  - {row: D23, sometimes: true, fact: sidecar lastState, kubelet: "empty", agent: "terminated Error 1"}
  spec:
    initContainers:
    - {name: sidecar, restartPolicy: Always, args: [-lasts 15s -code 1, ""], startupProbe: *startup}
    - {name: setup, args: [-lasts 30s]}
    containers:
    - {name: app}

- name: sidecar-is-down-when-init-ends
  differs:
  - {row: D23, sometimes: true, fact: sidecar lastState, kubelet: "empty", agent: "terminated Error 1"}
  spec:
    initContainers:
    - name: sidecar
      restartPolicy: Always
      args: [-lasts 15s -code 1, -startup H]
      startupProbe: {<<: *startup, timeoutSeconds: 600}
    - {name: setup, args: [-lasts 30s]}
    containers:
    - {name: app}

- name: sidecars-stop-after-the-work
  ordered: true
  spec:
    restartPolicy: OnFailure
    initContainers:
    - {name: outer, restartPolicy: Always, args: [-drains 2s -code 1], startupProbe: *startup}
    - {name: inner, restartPolicy: Always, args: [-drains 2s], startupProbe: *startup}
    containers:
    - {name: app, args: [-lasts 3s -code 1, -lasts 3s]}
