package process

import (
	"syscall"
	"testing"
)

func TestSignalNamed(t *testing.T) {
	for name, want := range map[string]syscall.Signal{
		"SIGTERM": syscall.SIGTERM, "SIGQUIT": syscall.SIGQUIT, "SIGWINCH": syscall.SIGWINCH,
		"SIGCLD": syscall.SIGCHLD, "SIGIOT": syscall.SIGABRT, "SIGPOLL": syscall.SIGIO,
		"SIGRTMIN": 34, "SIGRTMIN+3": 37, "SIGRTMIN+10": 44, "SIGRTMIN+15": 49, "SIGRTMAX-14": 50, "SIGRTMAX-10": 54, "SIGRTMAX": 64,
		"": 0, "TERM": 0, "sigterm": 0, "15": 0, "SIGRTMINE": 0, "SIGRTMIN-1": 0, "SIGRTMIN+31": 0, "SIGRTMAX+1": 0, "SIGRTMAX-55": 0,
	} {
		if got := SignalNamed(name); got != want {
			t.Errorf("%q: got %d, want %d", name, got, want)
		}
	}
}
