package e2e

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// runLitterer leaves a process in its group and one in another session. Its second run says which are left.
const runLitterer = `
- name: app
  command:
  - sh
  - -c
  - |
    if [ -e daemon ]; then
      for name in grouped daemon; do grep -s ') [^Z] ' /proc/$$(cat $name)/stat; done
      echo second run; exec sleep 1000
    fi
    env -i sleep 1000 & echo $! >grouped
    DAEMON 'echo $$$$ >daemon; exec sleep 1000' &
    until [ -e crash ]; do sleep 0.02; done
`

func TestRunLeavesNoDescendantToTheNextRun(t *testing.T) {
	t.Parallel()
	p := runPod(t, "containers:"+runLitterer)
	runAwaitPID(t, p.dir+"/grouped")
	runAwaitPID(t, p.dir+"/daemon")
	p.touch("crash")
	runAwaitOutput(p.program, "^second run\n$")
}

func TestRunTellsTheDescendantsOfSeveralContainersApart(t *testing.T) {
	t.Parallel()
	p := runPod(t, "containers:"+runLitterer+`
- name: app2
  command:
  - sh
  - -c
  - |
    (DAEMON 'echo $$$$ >others; exec sleep 1000' &)
    (DAEMON 'echo $$$$ >unmarked; exec env -i sleep 1000' &)
    exec sleep 1000
`)
	runAwaitPID(t, p.dir+"/grouped")
	runAwaitPID(t, p.dir+"/daemon")
	others, unmarked := runAwaitPID(t, p.dir+"/others"), runAwaitPID(t, p.dir+"/unmarked")
	p.touch("crash")
	runAwaitOutput(p.program, `^\[app\] second run\n$`)
	if !runLiving(others) || !runLiving(unmarked) {
		t.Error("one container's restart killed a descendant of the other")
	}
	p.signal(syscall.SIGTERM)
	if p.wantExit(143); runLiving(others) || runLiving(unmarked) {
		t.Error("a descendant outlived the pod")
	}
}

func TestRunKeepsWhatAHookStartsUntilTheRunEnds(t *testing.T) {
	t.Parallel()
	p := runPod(t, `
command: [sh, -c, "until rm crash 2>/dev/null; do sleep 0.02; done"]
lifecycle: {postStart: {exec: {command: [sh, -c, "sleep 1000 & echo $! >helper"]}}}
livenessProbe: {exec: {command: ["true"]}, QUICKLY}
`)
	helper := runAwaitPID(t, p.dir+"/helper")
	if monitorAwaitAttempts(p.agent, `result="successful"`); !runLiving(helper) {
		t.Error("the helper ended with the hook")
	}
	p.touch("crash")
	if p.awaitRestarts(1); runLiving(helper) {
		t.Error("the helper outlived the run")
	}
}

func TestRunSparesWhatAnEntrypointStartedBeforeIt(t *testing.T) {
	t.Parallel()
	cmd := exec.Command("sh", "-c", `sleep 1000 >/dev/null 2>&1 & echo $! >earlier; exec "$0" run --web.listen-address= --restart-policy Never -- true`, agentPath)
	cmd.Dir = t.TempDir()
	if code := start(t, cmd).wait(); !runLiving(runAwaitPID(t, cmd.Dir+"/earlier")) || code != 0 {
		t.Errorf("exit status %d, or the earlier process was killed", code)
	}
}

func TestRunTakesTheAppWithItWhenKilled(t *testing.T) {
	t.Parallel()
	p := runPod(t, `
containers:
- {name: a, command: [sh, -c, "trap '' TERM HUP; echo $$$$ >a; exec sleep 1000"]}
- {name: b, command: [sh, -c, "trap '' TERM HUP; echo $$$$ >b; exec sleep 1000"]}
`)
	a, b := runAwaitPID(t, p.dir+"/a"), runAwaitPID(t, p.dir+"/b")
	p.signal(syscall.SIGKILL)
	eventually(t, "the apps to die", func() bool { return !runLiving(a) && !runLiving(b) })
}

func TestRunAdoptsAndReapsOrphans(t *testing.T) {
	t.Parallel()
	p := runPod(t, `
command: [sh, -c, "(sleep 1000 & echo $! >orphan); echo orphaned; exec sleep 1000"]
readinessProbe: {exec: {command: [sh, -c, "(sleep 1000 & test -e probes || echo $! >probes)"]}, QUICKLY}
`)
	runAwaitOutput(p.program, "orphaned")
	orphan, probes := runAwaitPID(t, p.dir+"/orphan"), runAwaitPID(t, p.dir+"/probes")
	state, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", orphan))
	cliWantParts(t, string(state), fmt.Sprintf("\nPPid:\t%d\n", p.cmd.Process.Pid))
	if err := syscall.Kill(orphan, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	// Signal 0 still reaches a zombie.
	eventually(t, "the orphans to be reaped", func() bool { return syscall.Kill(orphan, 0) != nil && syscall.Kill(probes, 0) != nil })
	if p.awaitCode("/readyz", http.StatusOK); len(p.status().Restarts) > 0 {
		t.Error("an orphan's end was taken for the app's")
	}
}
