# postStart and preStop.

- name: poststart-holds-the-next
  ordered: true
  spec:
    containers:
    - name: first
      args: [-report 4s]
      lifecycle: {postStart: {sleep: {seconds: 10}}}
      readinessProbe: {httpGet: {host: 127.0.0.1, port: http, path: /ready}, periodSeconds: 2, timeoutSeconds: 3}
    - {name: second}

- name: poststart-fails-under-never
  spec:
    restartPolicy: Never
    containers:
    - name: app
      args: [-code 4]
      lifecycle:
        postStart: &failing {exec: {command: [app, do, -takes, 4s, -code, "1"]}}
        preStop: {exec: {command: [app, do, -note, preStop]}}

- name: poststart-fails-but-exit-is-zero
  differs:
  - {row: D16, fact: phase, kubelet: "Succeeded", agent: "Failed"}
  spec:
    restartPolicy: Never
    containers:
    - {name: app, lifecycle: {postStart: *failing}}

- name: prestop-runs-in-a-probe-kill
  spec:
    terminationGracePeriodSeconds: 12
    containers:
    - name: app
      args: [-live F -deaf, ""]
      livenessProbe: &live
        httpGet: {host: 127.0.0.1, port: http, path: /live}
        initialDelaySeconds: 5
        periodSeconds: 3
        timeoutSeconds: 3
      lifecycle: {preStop: {exec: {command: [app, do, -note, preStop, -takes, 5s]}}}

- name: prestop-fails-in-a-probe-kill
  spec:
    containers:
    - name: app
      args: [-live F, ""]
      livenessProbe: *live
      lifecycle: {preStop: {exec: {command: [app, do, -note, preStop, -code, "1"]}}}

- name: prestop-gets-a-500
  spec:
    containers:
    - name: app
      args: [-live F -hook F, ""]
      livenessProbe: *live
      lifecycle: {preStop: {httpGet: {host: 127.0.0.1, port: http, path: /hook}}}

- name: prestop-outlasts-the-probes-grace
  spec:
    containers:
    - name: app
      args: [-live F -deaf, ""]
      livenessProbe: {<<: *live, terminationGracePeriodSeconds: 6}
      lifecycle: {preStop: {exec: {command: [app, do, -note, preStop, -takes, 60s]}}}

- name: prestop-is-skipped-without-grace
  spec:
    terminationGracePeriodSeconds: 0
    containers:
    - name: app
      args: [-live F -deaf, ""]
      livenessProbe: *live
      lifecycle: &noted {preStop: {exec: {command: [app, do, -note, preStop]}}}

- name: prestop-is-skipped-after-a-crash
  spec:
    containers:
    - {name: app, args: [-lasts 3s -code 1, ""], lifecycle: *noted}

- name: prestop-outlives-the-app
  differs:
  - {row: D25, fact: app FailedPreStopHook, kubelet: "PreStopHook failed", agent: "none"}
  - {row: D25, fact: app events, kubelet: "Created×2, Started×2, Unhealthy, Killing×1, FailedPreStopHook×1", agent: "Created×2, Started×2, Unhealthy, Killing×1"}
  spec:
    containers:
    - name: app
      args: [-live F -lasts 25s, ""]
      livenessProbe: *live
      lifecycle: {preStop: {exec: {command: [app, do, -note, preStop, -takes, 60s]}}}
