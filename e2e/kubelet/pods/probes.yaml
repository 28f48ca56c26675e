# Probes, and the kills that they lead to. The delays give the app time to listen on a busy machine.

- name: liveness-kills-once
  spec:
    containers:
    - name: app
      args: [-live SSF, ""]
      livenessProbe: &live
        httpGet: {host: 127.0.0.1, port: http, path: /live}
        initialDelaySeconds: 5
        periodSeconds: 3
        timeoutSeconds: 3

- name: liveness-forgives-blips
  spec:
    containers:
    - {name: app, args: [-live SFFSFFSFS], livenessProbe: *live}

- name: liveness-kills-into-back-off
  spec:
    containers:
    - name: app
      args: [-live F, -live F, -live F, -live F, ""]
      livenessProbe: {<<: *live, periodSeconds: 1, failureThreshold: 7}

- name: liveness-kills-a-deaf-app
  spec:
    terminationGracePeriodSeconds: 7
    containers:
    - {name: app, args: [-live F -deaf, ""], livenessProbe: *live}

- name: liveness-grace-exceeds-the-pods
  spec:
    terminationGracePeriodSeconds: 3
    containers:
    - name: app
      args: [-live F -deaf, ""]
      livenessProbe: {<<: *live, terminationGracePeriodSeconds: 10}

- name: liveness-times-out
  spec:
    containers:
    - {name: app, args: [-live SH, ""], livenessProbe: *live}

- name: liveness-kill-under-on-failure
  spec:
    restartPolicy: OnFailure
    containers:
    - {name: app, args: [-live F, ""], livenessProbe: *live}

- name: liveness-kill-beside-a-neighbour
  spec:
    restartPolicy: Never
    containers:
    - {name: app, args: [-live SSF -code 3], livenessProbe: *live}
    - {name: neighbour}

- name: liveness-kill-ends-with-zero
  differs:
  - {row: D10, fact: phase, kubelet: "Succeeded", agent: "Failed"}
  spec:
    restartPolicy: Never
    containers:
    - {name: app, args: [-live F], livenessProbe: *live}

- name: liveness-grace-under-never
  differs:
  - {row: D10, fact: app exit codes, kubelet: "3", agent: "137"}
  - {row: D10, fact: app story, kubelet: "start, SIGTERM, exit 3", agent: "start, SIGTERM, SIGKILL"}
  spec:
    restartPolicy: Never
    containers:
    - name: app
      args: [-live F -drains 10s -code 3]
      livenessProbe: {<<: *live, terminationGracePeriodSeconds: 3}

- name: liveness-kill-takes-long
  differs:
  - {row: D8, fact: ContainersReady, kubelet: "True", agent: "False ContainersNotReady containers with unready status: [app]"}
  - {row: D8, fact: Ready, kubelet: "True", agent: "False ContainersNotReady containers with unready status: [app]"}
  - {row: D8, fact: app readiness, kubelet: "[false true]", agent: "[false true false]"}
  - {row: D8, fact: app ready, kubelet: "true", agent: "false"}
  spec:
    terminationGracePeriodSeconds: 600
    containers:
    - {name: app, args: [-live SSF -deaf], livenessProbe: *live}

- name: liveness-kill-meets-a-neighbours-crash
  differs:
  - {row: D17, fact: order, kubelet: "app start, neighbour start, app SIGTERM, neighbour exit 1, app SIGKILL, app start, neighbour start", agent: "app start, neighbour start, app SIGTERM, neighbour exit 1, neighbour start, app SIGKILL, app start"}
  ordered: true
  spec:
    terminationGracePeriodSeconds: 24
    containers:
    - {name: app, args: [-live F -deaf, ""], livenessProbe: *live, lifecycle: {postStart: {sleep: {seconds: 2}}}}
    - {name: neighbour, args: [-lasts 23s -code 1, ""]}

- name: liveness-count-meets-a-crash
  differs:
  - {row: D9, fact: app Killing, kubelet: "Container app failed liveness probe, will be restarted", agent: "none"}
  - {row: D9, fact: app events, kubelet: "Created×3, Started×3, Unhealthy, Killing×1", agent: "Created×2, Started×2, Unhealthy"}
  - {row: D9, fact: app exit codes, kubelet: "1, 0", agent: "1"}
  - {row: D9, fact: app lastState, kubelet: "terminated Completed 0", agent: "terminated Error 1"}
  - {row: D9, fact: app restartCount, kubelet: "2", agent: "1"}
  - {row: D9, fact: app story, kubelet: "start, exit 1, start, SIGTERM, exit 0, start", agent: "start, exit 1, start"}
  spec:
    containers:
    - name: app
      args: [-live FX, -live FS, ""]
      livenessProbe: {<<: *live, periodSeconds: 10}

- name: liveness-kills-a-shell
  differs:
  - {row: D24, fact: app exit codes, kubelet: "137", agent: "143"}
  - {row: D24, fact: app state, kubelet: "terminated Error 137", agent: "terminated Error 143"}
  spec:
    restartPolicy: Never
    terminationGracePeriodSeconds: 4
    containers:
    - {name: app, command: [sh, -c, "app '-live F'; true"], livenessProbe: *live}
    - {name: neighbour}

- name: liveness-is-redirected
  differs:
  - {row: D21, fact: app ProbeWarning, kubelet: "Liveness probe warning: Probe terminated redirects, Response body: ", agent: "Liveness probe warning: Probe terminated redirects, Response body:  (not followed to http://127.0.0.2/)"}
  spec:
    containers:
    - {name: app, args: [-live SRRRRS], livenessProbe: *live}

- name: liveness-port-is-closed
  spec:
    restartPolicy: Never
    containers:
    - name: app
      args: [-code 1]
      livenessProbe: {tcpSocket: {host: 127.0.0.1, port: 19999}, initialDelaySeconds: 5, periodSeconds: 3, failureThreshold: 2}

- name: liveness-command-complains
  spec:
    restartPolicy: Never
    containers:
    - name: app
      args: [-code 1]
      livenessProbe: &exec
        exec: {command: [app, do, -say, $(CONTAINER) is sick, -code, "2"]}
        initialDelaySeconds: 5
        periodSeconds: 5
        timeoutSeconds: 10

- name: liveness-command-is-silent
  differs:
  - {row: D21, fact: app Unhealthy, kubelet: "Liveness probe failed: ", agent: "Liveness probe failed: command exited with status 2 and no output"}
  spec:
    restartPolicy: Never
    containers:
    - name: app
      args: [-code 1]
      livenessProbe: {<<: *exec, exec: {command: [app, do, -code, "2"]}}

- name: startup-passes-at-the-last-try
  spec:
    containers:
    - name: app
      args: [-startup FFFS]
      startupProbe: &startup {<<: *live, httpGet: {host: 127.0.0.1, port: http, path: /startup}, failureThreshold: 4}
      livenessProbe: *live

- name: startup-kills-once
  spec:
    containers:
    - name: app
      args: [-startup F -live F, -startup FS]
      startupProbe: *startup
      livenessProbe: *live

- name: startup-runs-again-after-a-kill
  spec:
    containers:
    - name: app
      args: [-startup FS -live SF, -startup FFS]
      startupProbe: *startup
      livenessProbe: *live

- name: startup-then-a-delay
  differs:
  - {row: D1, fact: app story, kubelet: "start, asked for live and startup", agent: "start, asked for startup"}
  spec:
    containers:
    - name: app
      args: [-startup FFFFFFFFS -report 48s]
      startupProbe: {<<: *startup, failureThreshold: 20}
      livenessProbe: {<<: *live, initialDelaySeconds: 30}

- name: readiness-follows-thresholds
  spec:
    containers:
    - name: app
      args: [-ready SFSFSSSSSFFSSSFFFFFFFFSFS]
      readinessProbe: &ready {<<: *live, httpGet: {host: 127.0.0.1, port: http, path: /ready}, successThreshold: 2}

- name: readiness-never-kills
  spec:
    containers:
    - {name: app, args: [-ready F], readinessProbe: *ready}
    - {name: neighbour, readinessProbe: *ready}

- name: readiness-gate-is-unset
  spec:
    readinessGates: [{conditionType: example.com/warm}]
    containers:
    - {name: app, readinessProbe: *ready}
