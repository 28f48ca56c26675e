package pod

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/probe-agent/probe-agent/internal/process"
	"github.com/probe-agent/probe-agent/internal/safetext"
	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

// minimumGrace is what the kubelet always leaves between the stop signal and SIGKILL.
const minimumGrace = 2 * time.Second

// Locked: condemn takes the container out of service, and has its own goroutine kill the process.
func (c *container) condemn(s *sentence) {
	c.run.sentence = s
	close(c.run.condemned)
	message := c.killingMessage(s.cause)
	c.event(status.EventNormal, "Killing", message)
	c.log.Warn("killing it, since its "+causeText(s.cause)+" failed", zap.Duration("grace", s.grace))
	c.syncProbes()
	c.pod.refresh()
}

func causeText(cause status.Cause) string {
	if cause == status.CausePostStart {
		return "postStart hook"
	}
	return string(cause) + " probe"
}

// Locked.
func (c *container) killingMessage(cause status.Cause) string {
	failed := c.spec.Name + " failed " + causeText(cause)
	switch {
	case cause == status.CausePostStart:
		return "FailedPostStartHook"
	case c.spec.Role == spec.Sidecar:
		return "Init container " + failed
	case c.pod.mode == status.ModeAttached || c.restartPolicy() != spec.RestartNever:
		return "Container " + failed + ", will be restarted"
	case slices.ContainsFunc(c.pod.containers, func(o *container) bool { return o != c && o.spec.Role == spec.Regular && o.run != nil }):
		return "Container " + failed
	default: // the kubelet stops the whole pod
		return "Stopping container " + c.spec.Name
	}
}

// execute kills a condemned process. If it cannot be killed, probing starts afresh.
// The end of podGrace cuts everything short.
func (c *container) execute(podGrace context.Context, r *run) {
	c.gatherEvidence(podGrace, r)
	grace, cancel := context.WithTimeout(podGrace, r.sentence.grace)
	defer cancel()
	if !c.stop(grace, r, false) {
		c.pod.locked(c.reprieve)
	}
}

// Locked: reprieve lifts a sentence. The next takes a whole run of failures, a period apart.
func (c *container) reprieve() {
	c.run.sentence, c.run.condemned = nil, make(chan struct{})
	for _, p := range c.probes {
		if p.spec.Type != spec.Readiness {
			p.tally.Failures, p.notBefore = 0, time.Now().Add(p.spec.Period)
		}
	}
	c.syncProbes()
	c.pod.refresh()
}

func (c *container) stopWithPod(podGrace context.Context, r *run) bool {
	c.pod.locked(func() { c.event(status.EventNormal, "Killing", "Stopping container "+c.spec.Name) })
	return c.stop(podGrace, r, c.spec.Role == spec.Sidecar)
}

// stop runs preStop, sends the stop signal, and SIGKILL when grace ends. It reports false if the
// process could not be signalled, and otherwise returns when the run has ended.
func (c *container) stop(grace context.Context, r *run, afterTheOthers bool) bool {
	grace, cancel := context.WithCancel(grace)
	defer cancel()
	defer context.AfterFunc(r.ctx, cancel)()
	s := c.currentSpec()

	// Signal 0 spares the app a preStop hook that no kill would follow.
	if !c.signalled(r.process.Signal(0)) {
		return false
	}
	if s.PreStop != nil && grace.Err() == nil && !r.over() {
		c.preStop(grace, r, s.PreStop)
	}
	if afterTheOthers {
		c.awaitTurn(grace)
	}
	if r.ctx.Err() != nil {
		return true
	}
	stopSignal := cmp.Or(s.StopSignal, "SIGTERM")
	c.log.Info("sending " + stopSignal)
	if !c.signalled(r.process.Signal(process.SignalNamed(stopSignal))) {
		return false
	}
	sleep(r.ctx, minimumGrace)
	if <-grace.Done(); r.ctx.Err() != nil {
		return true
	}
	c.log.Warn("the grace period is over, sending SIGKILL")
	if !c.signalled(r.process.Kill()) {
		return false
	}
	<-r.ctx.Done()
	return true
}

func (c *container) signalled(err error) bool {
	if err != nil {
		c.pod.locked(func() { c.warn("FailedKillPod", "error killing container: "+err.Error()) })
	}
	return err == nil
}

// preStop waits for the hook until grace ends. The hook itself runs on until the process is gone.
func (c *container) preStop(grace context.Context, r *run, hook *spec.Hook) {
	returned := make(chan error, 1)
	c.pod.goroutines.Go(func() { returned <- c.runHook(r.ctx, r, "preStop", hook) })
	var err error
	select {
	case err = <-returned:
	case <-grace.Done():
		if err = grace.Err(); !r.over() {
			c.log.Warn("the preStop hook has used up the grace period")
		}
	}
	// A hook that asks the app to quit is often cut short by its success.
	if err != nil && !r.over() {
		c.pod.locked(func() { c.event(status.EventWarning, "FailedPreStopHook", "PreStopHook failed") })
	}
}

// gatherEvidence runs the onProbeFailure hook. It may outlive the process, since a dump can be fatal.
func (c *container) gatherEvidence(ctx context.Context, r *run) {
	hook := c.currentSpec().OnProbeFailure
	if hook == nil || r.sentence.cause == status.CausePostStart {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, hook.Timeout)
	defer cancel()
	last := r.sentence.attempts[len(r.sentence.attempts)-1]
	result := r.process.Hook(ctx, hook,
		spec.EnvVar{Name: "PROBE_AGENT_PID", Value: strconv.Itoa(r.process.PID())},
		spec.EnvVar{Name: "PROBE_AGENT_REASON", Value: string(last.Reason)},
		spec.EnvVar{Name: "PROBE_AGENT_CAUSE", Value: string(r.sentence.cause)})
	c.pod.mu.Lock()
	defer c.pod.mu.Unlock()
	r.sentence.evidence = result.Output
	switch {
	case result.Err == nil, errors.Is(ctx.Err(), context.Canceled): // being cut short is no fault of the hook's
	case ctx.Err() != nil:
		c.warn("FailedProbeFailureHook", fmt.Sprintf("onProbeFailure hook did not finish within %s", hook.Timeout))
	default:
		c.warn("FailedProbeFailureHook", "onProbeFailure hook failed: "+result.Err.Error())
	}
	if c.pod.mode == status.ModeRun && c.restartPolicy() == spec.RestartNever {
		// No restart record will hold it.
		c.log.Info("evidence", zap.String("output", safetext.OneLine(result.Output)))
	}
}

// runHook runs postStart or preStop, and logs the cause of a failure, which their events leave out.
func (c *container) runHook(ctx context.Context, r *run, name string, hook *spec.Hook) error {
	c.log.Info("running the " + name + " hook")
	result := r.process.Hook(ctx, hook)
	if result.FellBack {
		c.pod.locked(func() {
			c.warn("LifecycleHTTPFallback", fmt.Sprintf("request to HTTPS lifecycle hook %s got HTTP response, retry with HTTP succeeded",
				hook.HTTPGet.Address(c.pod.options.Host)))
		})
	}
	err := result.Err
	if output := strings.TrimSpace(result.Output); err != nil && output != "" {
		err = fmt.Errorf("%w: %s", err, safetext.Shorten(output, messageLimit))
	}
	if err != nil && ctx.Err() == nil {
		c.log.Warn("the "+name+" hook failed", zap.String("error", safetext.OneLine(err.Error())))
	}
	return err
}

func (c *container) currentSpec() *spec.Container {
	c.pod.mu.Lock()
	defer c.pod.mu.Unlock()
	return c.spec
}
