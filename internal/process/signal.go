package process

import (
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// The real-time range is the C library's, which keeps the kernel's first two for itself.
const firstRealTime, lastRealTime = 34, 64

// SignalNamed is the signal of a name that Kubernetes accepts, such as SIGQUIT or SIGRTMIN+3, or 0.
func SignalNamed(name string) syscall.Signal {
	for offset := range lastRealTime - firstRealTime + 1 {
		switch name {
		case strings.TrimSuffix("SIGRTMIN+"+strconv.Itoa(offset), "+0"):
			return syscall.Signal(firstRealTime + offset)
		case strings.TrimSuffix("SIGRTMAX-"+strconv.Itoa(offset), "-0"):
			return syscall.Signal(lastRealTime - offset)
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
