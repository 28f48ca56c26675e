package pod

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/probe-agent/probe-agent/internal/runner"
	"github.com/probe-agent/probe-agent/internal/safetext"
	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

// probe is one probe's state, across its container's runs. It is guarded by pod.mu.
type probe struct {
	container *container
	spec      *spec.Probe
	tally     runner.Tally
	// failures is the end of the current run of failures.
	failures []status.Attempt
	record   record
	// notBefore puts off the first attempt after a kill that could not be carried out.
	notBefore time.Time

	// stopLoop is nil unless the probe is running. loopEnded is the latest loop's.
	stopLoop  context.CancelFunc
	loopEnded chan struct{}
}

// maxRestartAttempts is how many of the attempts that led to a kill are kept.
const maxRestartAttempts = 10

func newProbe(c *container, s *spec.Probe) *probe {
	return &probe{container: c, spec: s, tally: runner.NewTally(), record: newRecord()}
}

// Locked.
func (p *probe) reset() { p.tally, p.failures, p.notBefore = runner.NewTally(), nil, time.Time{} }

// Locked: syncProbes starts the probes that should be running and stops the others.
func (c *container) syncProbes() {
	for _, p := range c.probes {
		if !p.shouldRun() {
			p.stop()
		} else if p.stopLoop == nil {
			p.start()
		}
	}
}

// Locked.
func (p *probe) shouldRun() bool {
	c, r := p.container, p.container.run
	if r == nil || !r.probing || r.started == (p.spec.Type == spec.Startup) {
		return false
	}
	if p.spec.Type == spec.Readiness {
		return true
	}
	return r.sentence == nil && (!c.pod.stopping || c.spec.Role == spec.Sidecar)
}

// Locked: firstAttempt may be in the past.
func (p *probe) firstAttempt() time.Time {
	r, s := p.container.run, p.spec
	if s.Type == spec.Readiness && p.tally.Verdict != status.StateWaiting {
		return time.Now() // a verdict that a reload has kept must not go stale behind a new delay
	}
	seenToStart := r.age-s.InitialDelay < s.Period
	if first := r.clock.Add(s.FirstAttempt(seenToStart)); first.After(p.notBefore) {
		return first
	}
	return p.notBefore
}

// Locked.
func (p *probe) start() {
	c, r, s, first := p.container, p.container.run, p.spec, p.firstAttempt()
	handler := r.process.Probe(c.spec, s)
	ctx, stop := context.WithCancel(r.ctx)
	previous, ended := p.loopEnded, make(chan struct{})
	p.stopLoop, p.loopEnded = stop, ended
	c.pod.goroutines.Go(func() {
		defer close(ended)
		if previous != nil {
			<-previous // attempts never overlap
		}
		runner.Loop(ctx, c.pod.options.Poller.NewAlarm(), s, handler, first, func(attempt runner.Attempt) {
			c.pod.mu.Lock()
			defer c.pod.mu.Unlock()
			// An attempt that failed because the process had just ended is no verdict on it.
			if ctx.Err() == nil && !r.over() {
				p.observe(attempt)
			}
		})
	})
}

// Locked.
func (p *probe) stop() {
	if p.stopLoop != nil {
		p.stopLoop()
		p.stopLoop = nil
	}
}

// Locked: observe takes in one attempt and acts on what follows from it.
func (p *probe) observe(attempt runner.Attempt) {
	c, before := p.container, p.tally
	news := p.record.differsFromLast(attempt)
	p.record.add(attempt)
	c.pod.lateness.observe(attempt.Lateness)
	p.announce(attempt)
	if p.spec.Type != spec.Readiness && attempt.Result == status.Failure && attempt.Began.Before(c.pod.pause.endedAt) {
		return // it belongs to the pause
	}

	p.tally = p.tally.Next(attempt.Result, p.spec)
	if attempt.Result == status.Failure {
		p.failures = appendBounded(p.failures, maxRestartAttempts, brief(attempt.Status(), messageLimit))
	} else if attempt.Result.Passed() {
		p.failures = nil
	}
	if news || p.tally.Verdict != before.Verdict {
		p.log(attempt)
	}
	switch {
	case p.spec.Type == spec.Startup && p.tally.Verdict == status.StateSuccess:
		c.run.clock = time.Now()
		c.markStarted()
		c.syncProbes()
	case p.spec.Type != spec.Readiness && attempt.Result == status.Failure && p.tally.Failures >= p.spec.FailureThreshold && c.pod.mayKill():
		c.condemn(&sentence{
			cause:    status.Cause(p.spec.Type),
			attempts: slices.Clone(p.failures[max(len(p.failures)-p.tally.Failures, 0):]),
			grace:    cmp.Or(p.spec.GracePeriod, c.pod.spec.GracePeriod),
		})
	}
	if p.tally.Verdict != before.Verdict {
		c.pod.refresh()
	}
}

// Locked.
func (p *Pod) mayKill() bool {
	return p.mode != status.ModeMonitor && !p.options.ReportOnly && !p.pause.active() && !p.stopping
}

// Locked: announce emits the kubelet's event for an attempt.
func (p *probe) announce(attempt runner.Attempt) {
	reason, what := "Unhealthy", " probe failed: "
	switch attempt.Result {
	case status.Success:
		return
	case status.Warning:
		reason, what = "ProbeWarning", " probe warning: "
	case status.Unknown:
		what = " probe errored and resulted in unknown state: "
	case status.Failure:
	}
	p.container.event(status.EventWarning, reason, p.spec.Type.Title()+what+attempt.Message)
}

// Locked: log writes the line for a change of verdict, result or reason.
func (p *probe) log(attempt runner.Attempt) {
	log, name := p.container.log, string(p.spec.Type)+" probe "
	why := []zap.Field{
		zap.String("reason", string(attempt.Reason)),
		zap.String("detail", safetext.OneLine(safetext.Shorten(attempt.Message, historyMessageLimit))),
	}
	switch attempt.Result {
	case status.Unknown:
		log.Warn(name+"could not run", why...)
	case status.Failure:
		log.Warn(name+"failed"+progress(p.tally.Failures, p.spec.FailureThreshold), why...)
	case status.Warning:
		log.Warn(name+"passed with a warning", why...)
	default:
		log.Info(name + "passed" + progress(p.tally.Successes, p.spec.SuccessThreshold))
	}
}

func progress(count, threshold int) string {
	if threshold == 1 || count > threshold {
		return ""
	}
	return fmt.Sprintf(" (%d of %d)", count, threshold)
}
