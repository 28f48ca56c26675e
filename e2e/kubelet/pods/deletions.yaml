# Pods that are deleted. Their status is compared as it was just before.

- name: deleted-with-two-containers
  deleted: true
  spec:
    terminationGracePeriodSeconds: 9
    containers:
    - {name: quick, args: [-drains 2s -code 3]}
    - name: deaf
      args: [-deaf]
      lifecycle: {preStop: {exec: {command: [app, do, -note, preStop, -takes, 4s]}}}

- name: deleted-with-sidecars
  deleted: true
  ordered: true
  spec:
    initContainers:
    - name: outer
      restartPolicy: Always
      startupProbe: &startup
        httpGet: {host: 127.0.0.1, port: http, path: /startup}
        initialDelaySeconds: 5
        periodSeconds: 3
        timeoutSeconds: 3
      lifecycle: {preStop: {exec: {command: [app, do, -note, preStop]}}}
    - {name: inner, restartPolicy: Always, args: [-drains 3s], startupProbe: *startup}
    containers:
    - {name: app, args: [-drains 3s], lifecycle: {preStop: {sleep: {seconds: 4}}}}

- name: deleted-with-a-deaf-sidecar
  deleted: true
  ordered: true
  spec:
    terminationGracePeriodSeconds: 12
    initContainers:
    - {name: sidecar, restartPolicy: Always, args: [-deaf], startupProbe: *startup}
    containers:
    - {name: app, args: [-drains 4s]}

- name: deleted-during-init
  deleted: true
  spec:
    initContainers:
    - {name: setup}
    containers:
    - {name: app}

- name: deleted-despite-a-probes-grace
  deleted: true
  spec:
    terminationGracePeriodSeconds: 10
    containers:
    - name: app
      args: [-deaf]
      livenessProbe: {<<: *startup, terminationGracePeriodSeconds: 2}

- name: deleted-without-grace
  deleted: true
  spec:
    terminationGracePeriodSeconds: 0
    containers:
    - {name: app, args: [-deaf], lifecycle: {preStop: {exec: {command: [app, do, -note, preStop, -takes, 60s]}}}}

- name: deleted-during-poststart
  differs:
  - {row: D26, fact: PodReadyToStartContainers, kubelet: "False", agent: "True"}
  - {row: D26, fact: app Killing, kubelet: "none", agent: "Stopping container app"}
  - {row: D26, fact: app events, kubelet: "Created×1, Started×1", agent: "Created×1, Started×1, Killing×1"}
  - {row: D26, fact: app story, kubelet: "start", agent: "start, SIGTERM, exit 0"}
  deleted: true
  spec:
    containers:
    - {name: app, lifecycle: {postStart: {exec: {command: [app, do, -takes, 600s]}}}}

- name: deleted-during-a-probe-kill
  differs:
  - {row: D8, fact: ContainersReady, kubelet: "True", agent: "False ContainersNotReady containers with unready status: [app]"}
  - {row: D8, fact: Ready, kubelet: "True", agent: "False ContainersNotReady containers with unready status: [app]"}
  - {row: D8, fact: app readiness, kubelet: "[false true]", agent: "[false true false]"}
  - {row: D8, fact: app ready, kubelet: "true", agent: "false"}
  - {row: D26, fact: app story, kubelet: "start, SIGTERM", agent: "start, SIGTERM, SIGKILL"}
  deleted: true
  spec:
    terminationGracePeriodSeconds: 5
    containers:
    - name: app
      args: [-live F -deaf]
      livenessProbe: {<<: *startup, httpGet: {host: 127.0.0.1, port: http, path: /live}, terminationGracePeriodSeconds: 600}
