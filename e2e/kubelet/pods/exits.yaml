# Containers that end by themselves. Each of a container's args is the plan of one run: see ../app.

- name: crashes-twice
  spec:
    containers:
    - {name: app, args: [-lasts 3s -code 1, -lasts 3s -code 2, ""]}

- name: crashes-three-times
  spec:
    containers:
    - {name: app, args: [-lasts 3s -code 1, -lasts 3s -code 1, -lasts 3s -code 255, ""]}

- name: crashes-for-ever
  spec:
    containers:
    - {name: app, args: [-lasts 2s -code 9]}

- name: finishes-under-always
  spec:
    containers:
    - {name: app, args: [-lasts 3s, -lasts 3s, ""]}

- name: succeeds-on-the-third-try
  spec:
    restartPolicy: OnFailure
    containers:
    - {name: app, args: [-lasts 3s -code 3, -lasts 3s -code 4, -lasts 3s]}

- name: one-fails-and-one-succeeds
  spec:
    restartPolicy: Never
    containers:
    - {name: good, args: [-lasts 3s]}
    - {name: bad, args: [-lasts 6s -code 5]}

- name: two-end-and-one-stays
  spec:
    restartPolicy: Never
    containers:
    - {name: stays}
    - {name: fails, args: [-lasts 12s -code 7]}
    - {name: done, args: [-lasts 12s]}

- name: crash-spares-the-neighbour
  spec:
    containers:
    - {name: app, args: [-lasts 3s -code 1, ""]}
    - name: neighbour
      resources: {requests: {memory: 16Mi}}

- name: command-is-missing
  spec:
    restartPolicy: Never
    containers:
    - {name: app, command: [no-such-program]}
    - {name: neighbour}
