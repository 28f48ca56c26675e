package pod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/probe-agent/probe-agent/internal/process"
	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

// supervise is a container's life in run mode: start, wait, and start again while the policy says so.
func (c *container) supervise(round round) {
	defer close(c.ended)
	for round.running.Err() == nil {
		if r := c.start(); r != nil {
			c.live(round, r)
		}
		delay, again := c.planRestart(round)
		if !again || !sleep(round.running, delay) {
			return
		}
	}
}

// start returns nil if the command could not start, which counts as a failed run.
func (c *container) start() *run {
	started, err := c.pod.options.Runtime.Start(c.spec)
	c.pod.mu.Lock()
	defer c.pod.mu.Unlock()
	c.countStart()
	if c.spec.Role == spec.Regular {
		c.pod.conditions.initialized.set(true) // even if a sidecar has gone down since it had its turn
	}
	c.event(status.EventNormal, "Created", "Container created")
	if err != nil {
		c.failStart(err)
		return nil
	}
	c.event(status.EventNormal, "Started", "Container started")
	c.log.Info("started", zap.Int("pid", started.PID()), zap.Int("restarts", c.restartCount))
	c.wait(c.creatingReason(), "")
	if c.pod.killed.Err() != nil {
		_ = started.Kill() // it was not there to be killed with the rest
	}
	r := c.beginRun(started)
	c.pod.refresh()
	return r
}

// Locked.
func (c *container) failStart(err error) {
	const startErrorCode = 128
	c.last = &ending{
		at: time.Now(), sentence: sentence{cause: status.CauseExit, message: err.Error()},
		exitCode: startErrorCode, shellStatus: startErrorCode,
	}
	if errors.Is(err, process.ErrNotFound) {
		c.last.shellStatus = 127
	} else if errors.Is(err, process.ErrNotExecutable) {
		c.last.shellStatus = 126
	}
	c.setState(status.ContainerState{Terminated: &status.Terminated{
		ExitCode: startErrorCode, Reason: "StartError", Message: err.Error(), FinishedAt: stamp(c.last.at),
	}})
	c.warn("Failed", "Error: "+err.Error())
	c.pod.refresh()
}

// live sees a process to its end.
func (c *container) live(round round, r *run) {
	c.postStart(round, r)
	for r.ctx.Err() == nil {
		select {
		case <-r.ctx.Done():
		case <-r.condemned:
			c.execute(round.grace, r)
		case <-round.running.Done():
			if !c.stopWithPod(round.grace, r) {
				<-r.ctx.Done() // it has made itself unkillable, and there is nothing more to try
			}
		}
	}
	if r.process.Exit().Interrupted {
		c.pod.Terminate()
	}
	c.pod.locked(c.endRun)
	if err := r.process.Release(); err != nil {
		c.log.Warn("cannot be sure that no descendant is left", zap.Error(err))
	}
}

// postStart runs the hook, and then either begins probing or condemns the process.
func (c *container) postStart(round round, r *run) {
	var err error
	if c.spec.PostStart != nil {
		ctx, cancel := context.WithCancel(r.ctx)
		defer cancel()
		defer context.AfterFunc(round.running, cancel)()
		if err = c.runHook(ctx, r, "postStart", c.spec.PostStart); ctx.Err() != nil || r.over() {
			return
		}
	}
	c.pod.mu.Lock()
	defer c.pod.mu.Unlock()
	if err != nil {
		c.event(status.EventWarning, "FailedPostStartHook", "PostStartHook failed")
		c.wait("PostStartHookError", err.Error())
		c.condemn(&sentence{cause: status.CausePostStart, message: err.Error(), grace: c.pod.spec.GracePeriod})
		return
	}
	c.beginProbing()
	if c.spec.Role == spec.Regular {
		c.letNextStart()
	}
	c.pod.refresh()
}

// planRestart decides what follows the run that has just ended.
func (c *container) planRestart(round round) (delay time.Duration, again bool) {
	c.pod.mu.Lock()
	defer c.pod.mu.Unlock()
	if c.spec.Role == spec.Regular {
		c.letNextStart()
	}
	if round.running.Err() != nil {
		return 0, false
	}
	if !c.wantsRestart() {
		if c.spec.Role == spec.Init && c.last.failed() {
			round.stop()
		}
		return 0, false
	}
	// Under Never, a Job counts failed pods, and not the restarts that a container's own rules ask for.
	if c.spec.Role != spec.Sidecar && c.pod.spec.RestartPolicy != spec.RestartNever && !c.pod.takeRetry() {
		round.stop()
		return 0, false
	}
	c.recordRestart()
	if delay = c.backoff.next(c.pod.options.Backoff, c.last); delay > 0 {
		c.backOff(delay)
		c.pod.refresh()
	}
	return delay - time.Since(c.last.at), true
}

// Locked.
func (c *container) wantsRestart() bool {
	if c.last.cause == status.CauseExit {
		for _, rule := range c.spec.RestartRules {
			if rule.Matches(c.last.exitCode) {
				return true
			}
		}
	}
	switch c.restartPolicy() {
	case spec.RestartNever:
		return false
	case spec.RestartAlways:
		return c.spec.Role != spec.Init || c.last.failed()
	default:
		return c.last.failed()
	}
}

// Locked.
func (c *container) restartPolicy() spec.RestartPolicy {
	return cmp.Or(c.spec.RestartPolicy, c.pod.spec.RestartPolicy)
}

// Locked: backOff shows the container as waiting out a delay.
func (c *container) backOff(delay time.Duration) {
	s := c.pod.spec
	pod := fmt.Sprintf("%s_%s(%s)", s.Name, s.Namespace, s.UID)
	c.wait(status.CrashLoopBackOff, fmt.Sprintf("back-off %s restarting failed container=%s pod=%s", delay, c.spec.Name, pod))
	c.event(status.EventWarning, "BackOff", fmt.Sprintf("Back-off restarting failed container %s in pod %s", c.spec.Name, pod))
	c.log.Warn(fmt.Sprintf("CrashLoopBackOff: next start in %s", delay))
}

// maxRestartRecords is how many restarts the status remembers.
const maxRestartRecords = 20

// Locked: recordRestart notes why the latest run ended, now that another is to follow.
func (c *container) recordRestart() {
	e := c.last
	c.pod.restarts = appendBounded(c.pod.restarts, maxRestartRecords, status.Restart{
		Container: c.spec.Name, Time: e.at.UTC(), Cause: e.cause, ExitCode: e.exitCode,
		Message: e.message, Attempts: append([]status.Attempt{}, e.attempts...), Evidence: e.evidence,
	})
}

// appendBounded appends, and drops the oldest item once there are limit of them.
func appendBounded[T any](items []T, limit int, item T) []T {
	if len(items) < limit {
		return append(items, item)
	}
	copy(items, items[1:])
	items[len(items)-1] = item
	return items
}
