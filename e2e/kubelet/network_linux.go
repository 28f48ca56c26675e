package main

import (
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// inOwnNetwork runs f, and what f starts, where loopback is the only network.
// It spoils the thread, so it must be the last thing that its goroutine does.
func inOwnNetwork(f func() error) error {
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return fmt.Errorf("cannot make a network namespace, which needs root: %w", err)
	}
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("cannot bring loopback up: %w", err)
	}
	return f()
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
