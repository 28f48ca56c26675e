package e2e

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestRunForwardsEverySignalThatItHasNoUseFor(t *testing.T) {
	t.Parallel()
	signals := []syscall.Signal{
		syscall.SIGALRM, syscall.SIGABRT, syscall.SIGCONT, syscall.SIGPWR, syscall.SIGVTALRM, syscall.SIGIO, syscall.SIGXCPU,
		syscall.SIGTTIN, syscall.SIGTTOU, syscall.SIGTSTP, syscall.SIGTRAP, syscall.SIGSEGV, 37, 64,
	}
	script := runManifest(t, fmt.Sprintf(`for s in %s; do trap "echo got $s." $s; done; echo up; IDLE`, strings.Trim(fmt.Sprintf("%d", signals), "[]")))
	cmd := agentCommand("run", "--", "sh", "-c", script)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // with a terminal, job control is the agent's
	a := startAgentCommand(t, cmd)
	runAwaitOutput(a.program, "up")
	a.awaitCode("/readyz", http.StatusOK)
	for _, sig := range signals {
		a.signal(sig)
		runAwaitOutput(a.program, fmt.Sprintf(`got %d\.`, sig))
	}
	if d := a.status(); !d.Endpoint.Ready || len(d.Restarts) > 0 {
		t.Errorf("got %+v", d)
	}
}

func TestRunUnderNohupLeavesSIGHUPIgnored(t *testing.T) {
	t.Parallel()
	app := runManifest(t, `trap "echo alive" USR1; kill -HUP $$; echo up; IDLE`)
	a := startAgentCommand(t, exec.Command("sh", "-c", `trap '' HUP; exec "$0" run -- sh -c "$1"`, agentPath, app))
	runAwaitOutput(a.program, "up")
	a.awaitCode("/readyz", http.StatusOK)
	a.signal(syscall.SIGHUP)
	a.signal(syscall.SIGUSR1)
	runAwaitOutput(a.program, "alive")
	if d := a.status(); len(d.Restarts) > 0 {
		t.Errorf("got %+v", d.Restarts)
	}
}

func TestRunStopSignalEndsThePodWhicheverSignalComes(t *testing.T) {
	t.Parallel()
	for _, sig := range []syscall.Signal{syscall.SIGWINCH, syscall.SIGTERM} {
		p := runPod(t, `command: [sh, -c, 'trap "exit 0" WINCH; trap "exit 9" TERM; echo up; IDLE']`, "--stop-signal", "winch")
		runAwaitOutput(p.program, "up")
		p.signal(sig)
		p.wantExit(0)
	}
	for _, name := range []string{"KILL", "CHLD", "nonsense"} {
		runToEnd(t, "command: [a]", "--stop-signal", name).want(2, "--stop-signal")
	}
}
