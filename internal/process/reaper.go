// Package process starts, signals, reaps and attaches to processes.
//
// It is the only caller of wait4. A program that has a Reaper must not use os/exec, whose children
// the Reaper would collect first.
package process

import (
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"
)

// Reaper collects every child of this process, and hands each status to whoever started the child.
// A program has one.
type Reaper struct {
	// mu is held from a fork until its pid is in children, so that no status is taken for an
	// orphan's, and around signals, so that none reaches a recycled pid.
	mu       sync.Mutex
	children map[int]*Child
	// inherited are descendants from before the agent took over the process. They are not ours to kill.
	inherited map[identity]bool

	childSignals chan os.Signal
	closed       chan struct{}
}

// identity tells a process from a later one with the same pid.
type identity struct {
	pid        int
	startTicks uint64
}

// NewReaper starts reaping.
func NewReaper() *Reaper {
	r := &Reaper{children: map[int]*Child{}, childSignals: make(chan os.Signal, 1), closed: make(chan struct{})}
	signal.Notify(r.childSignals, syscall.SIGCHLD)
	go func() {
		defer close(r.closed)
		r.reap()
		for range r.childSignals {
			r.reap()
		}
	}()
	return r
}

// Close stops reaping.
func (r *Reaper) Close() {
	signal.Stop(r.childSignals)
	close(r.childSignals)
	<-r.closed
}

// reap drains all statuses, since signals merge.
func (r *Reaper) reap() {
	for r.reapOne() {
	}
}

func (r *Reaper) reapOne() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	var status syscall.WaitStatus
	pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG|syscall.WUNTRACED, nil)
	if pid <= 0 {
		return errors.Is(err, syscall.EINTR)
	}
	child := r.children[pid]
	switch {
	case child == nil: // an orphan
	case status.Stopped():
		child.stopped(status.StopSignal())
	default:
		delete(r.children, pid)
		child.exited(status)
	}
	return true
}
