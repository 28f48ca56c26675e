// Package pod gives containers their life cycle: order, probes, hooks, kills, restarts and conditions.
// It is the one owner of state.
//
// Each container's life is sequential code on a goroutine of its own. Everything that others can see
// is behind Pod.mu, which is never held across a wait. A method whose comment starts with "Locked:"
// expects its caller to hold it.
package pod

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/probe-agent/probe-agent/internal/poll"
	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

// Options is what a pod needs besides its spec.
type Options struct {
	Runtime Runtime
	Log     *zap.Logger
	Backoff Backoff
	// Poller times the probes. It may be nil.
	Poller *poll.Poller
	// ReportOnly keeps verdicts from killing anything.
	ReportOnly bool
	// Host and Version are only shown.
	Host, Version string
}

// Pod is a running pod. Its methods are safe to call from any goroutine.
type Pod struct {
	options   Options
	mode      status.Mode
	startTime time.Time
	// terminating ends when the user stops the pod, and killed when they will not wait for that.
	terminating, killed context.Context
	terminate, kill     context.CancelFunc
	// goroutines counts all that Run waits for.
	goroutines sync.WaitGroup

	mu         sync.Mutex
	spec       *spec.Pod
	containers []*container // in start order
	// stopping is set once the containers are being stopped for good, for whatever reason.
	stopping  bool
	deletedAt time.Time
	// finalPhase is empty until the pod has ended.
	finalPhase status.Phase
	// retries counts a Job's restarts, and outOfRetries is set when one more was wanted.
	retries      int
	outOfRetries bool

	conditions conditions
	pause      pause
	events     eventLog
	restarts   []status.Restart
	lateness   Histogram
	// changed is closed, and dropped, at the next change of health.
	changed chan struct{}
}

// New makes a pod. In monitor mode it is probing when New returns.
func New(s *spec.Pod, options Options) *Pod {
	p := &Pod{options: options, mode: options.Runtime.Mode(), startTime: time.Now(), spec: s, lateness: newHistogram(latenessBounds)}
	p.terminating, p.terminate = context.WithCancel(context.Background())
	p.killed, p.kill = context.WithCancel(context.Background())
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.watchedContainers(s) {
		p.containers = append(p.containers, newContainer(p, c))
	}
	if p.mode == status.ModeMonitor {
		for _, c := range p.containers {
			c.assumeRunning()
		}
	}
	p.refresh()
	return p
}

// Run lives the pod's life to its end, and returns the status for the agent to exit with.
func (p *Pod) Run() int {
	switch p.mode {
	case status.ModeRun:
		p.runToEnd()
	case status.ModeAttached:
		p.containers[0].watch(p.terminating)
	case status.ModeMonitor:
		<-p.terminating.Done()
	}
	exitCode := p.end()
	p.goroutines.Wait()
	return exitCode
}

// Terminate begins a graceful stop. Only processes that the pod started are stopped.
func (p *Pod) Terminate() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.deletedAt.IsZero() {
		return
	}
	p.deletedAt = time.Now()
	p.options.Log.Info("terminating")
	p.beginStopping()
	p.terminate()
}

// Terminating reports whether Terminate has been called.
func (p *Pod) Terminating() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.deletedAt.IsZero()
}

// Changed returns a channel that is closed at the next change that may affect Health.
func (p *Pod) Changed() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.changed == nil {
		p.changed = make(chan struct{})
	}
	return p.changed
}

// Locked: from here on nothing is ready, and no verdict kills.
func (p *Pod) beginStopping() {
	p.stopping = true
	for _, c := range p.containers {
		c.syncProbes()
	}
	p.refresh()
}

// locked runs f under the pod's lock.
func (p *Pod) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

// sleep waits, and reports whether ctx outlasted the wait.
func sleep(ctx context.Context, d time.Duration) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
