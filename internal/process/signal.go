package process

import (
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// SignalNamed is the signal of a name that Kubernetes accepts, such as SIGQUIT or SIGRTMIN+3, or 0.
func SignalNamed(name string) syscall.Signal {
	// The real-time range is the C library's, which keeps the kernel's first two for itself.
	for prefix, base := range map[string]int{"SIGRTMIN": 34, "SIGRTMAX": 64} {
		if rest, ok := strings.CutPrefix(name, prefix); ok {
			offset, _ := strconv.Atoi(rest) // none is 0
			return syscall.Signal(base + offset)
		}
	}
	switch name {
	case "SIGCLD":
		return syscall.SIGCHLD
	case "SIGIOT":
		return syscall.SIGABRT
	case "SIGPOLL":
		return syscall.SIGIO
	}
	return unix.SignalNum(name)
}
