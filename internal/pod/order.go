package pod

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

// round is one pass through a pod's containers. Only a Job with restartPolicy Never has more than one.
type round struct {
	// running ends when the containers are to stop, and grace when their grace period is over.
	running, grace context.Context
	// stop ends running.
	stop context.CancelFunc
}

// runToEnd runs the pod, and again for as long as a Job would replace it.
func (p *Pod) runToEnd() {
	for delay := p.options.Backoff.Initial; ; delay = min(2*delay, p.options.Backoff.Max) {
		p.runRound()
		if !p.awaitReplacement(delay) {
			return
		}
	}
}

// runRound starts the containers in order, waits for those that matter to finish, and stops the rest.
func (p *Pod) runRound() {
	running, stop := context.WithCancel(p.terminating)
	grace, endGrace := context.WithCancel(p.killed)
	defer endGrace()
	started := p.startInOrder(round{running: running, grace: grace, stop: stop})
	for _, c := range started {
		if c.spec.Role == spec.Regular {
			select {
			case <-c.ended:
			case <-running.Done():
			}
		}
	}
	p.locked(p.beginStopping)
	stop()
	// Kubernetes gives a deleted pod at least a second.
	defer time.AfterFunc(max(p.spec.GracePeriod, time.Second), endGrace).Stop()
	for _, c := range started {
		<-c.ended
	}
}

func (p *Pod) startInOrder(r round) (started []*container) {
	for _, c := range p.containers {
		p.locked(func() { c.ended, c.passed = make(chan struct{}), make(chan struct{}) })
		started = append(started, c)
		p.goroutines.Go(func() { c.supervise(r) })
		select {
		case <-c.passed:
		case <-c.ended:
		case <-r.running.Done():
		}
		if r.running.Err() != nil {
			break
		}
	}
	return started
}

// awaitTurn holds a sidecar's stop until everything that started after it has ended.
func (c *container) awaitTurn(grace context.Context) {
	var later []chan struct{}
	c.pod.locked(func() {
		for _, other := range c.pod.containers[slices.Index(c.pod.containers, c)+1:] {
			if other.ended != nil {
				later = append(later, other.ended)
			}
		}
	})
	for _, ended := range later {
		select {
		case <-ended:
		case <-grace.Done():
		}
	}
}

// awaitReplacement does what the Job controller does for a failed pod: it waits, and makes the pod
// as new. It reports false if the pod is to stay as it ended.
func (p *Pod) awaitReplacement(delay time.Duration) bool {
	replace := false
	p.locked(func() {
		failed := p.firstFailed()
		if replace = p.spec.BackoffLimit != nil && failed != nil && p.deletedAt.IsZero() && p.takeRetry(); !replace {
			return
		}
		p.options.Log.Info(fmt.Sprintf("the Job runs again in %s (retry %d of %d)", delay, p.retries, *p.spec.BackoffLimit))
		failed.recordRestart()
		failed.backOff(delay)
		p.refresh()
	})
	if !replace || !sleep(p.terminating, delay) {
		return false
	}
	p.locked(func() {
		p.stopping, p.conditions.initialized = !p.deletedAt.IsZero(), truth{}
		for _, c := range p.containers {
			c.backoff = backoffState{}
			c.wait(c.creatingReason(), "")
		}
		p.refresh()
	})
	return true
}

// Locked: takeRetry counts one more restart against a Job's backoffLimit, if there is room for it.
func (p *Pod) takeRetry() bool {
	if p.spec.BackoffLimit == nil {
		return true
	}
	if p.outOfRetries = p.retries >= *p.spec.BackoffLimit; !p.outOfRetries {
		p.retries++
	}
	return !p.outOfRetries
}

// Locked: firstFailed is the first container whose last run failed. Sidecars never count.
func (p *Pod) firstFailed() *container {
	for _, c := range p.containers {
		if c.spec.Role != spec.Sidecar && c.last != nil && c.last.failed() {
			return c
		}
	}
	return nil
}

// end settles the pod's phase, and works out the agent's exit status.
func (p *Pod) end() (exitCode int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pause.cancel()
	if p.mode != status.ModeRun {
		for _, c := range p.containers {
			c.forgetRun()
		}
		return 0
	}
	p.finalPhase = status.PhaseSucceeded
	for _, c := range p.containers {
		c.settle()
		if c.spec.Role == spec.Sidecar {
			continue
		}
		if !c.succeeded() {
			p.finalPhase = status.PhaseFailed
		}
		if exitCode == 0 && c.last != nil {
			exitCode = c.last.shellStatus
		}
	}
	if exitCode == 0 && p.firstFailed() != nil && p.deletedAt.IsZero() {
		exitCode = 1 // it was killed for its health, and went quietly
	}
	p.refresh()
	fields := []zap.Field{zap.Int("exitCode", exitCode)}
	if p.outOfRetries {
		fields = append(fields, zap.String("reason", backoffLimitExceeded))
	}
	p.options.Log.Info("pod "+string(p.finalPhase), fields...)
	return exitCode
}

// Kill ends the pod's processes at once, with no hooks and no grace.
func (p *Pod) Kill() {
	p.kill() // first, so that no preStop hook begins
	p.Terminate()
	p.Forward(syscall.SIGKILL)
}

// Forward sends a signal to each container's main process.
func (p *Pod) Forward(sig syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.containers {
		if c.run == nil {
			continue
		}
		if err := c.run.process.Signal(sig); err != nil {
			c.log.Warn("cannot forward a signal", zap.Error(err))
		}
	}
}
