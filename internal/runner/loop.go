package runner

import (
	"context"
	"time"

	"github.com/probe-agent/probe-agent/internal/handlers"
	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

// Attempt is one run of a probe.
type Attempt struct {
	handlers.Outcome
	Began    time.Time
	Duration time.Duration
	// Lateness is how long after it could have begun it did.
	Lateness time.Duration
}

// Status is the attempt as the status document has it.
func (a Attempt) Status() status.Attempt {
	return status.Attempt{
		Time: a.Began.UTC(), Result: a.Result, Reason: a.Reason, Message: a.Message, DurationSeconds: a.Duration.Seconds(),
	}
}

// Loop makes an attempt at first, or now if that has passed, and then every period, until ctx ends.
// Attempts never overlap, and one that ctx cut short is not reported.
//
// Only the monotonic clock counts: first must come from time.Now, by way of Add.
func Loop(ctx context.Context, p *spec.Probe, handler handlers.Handler, first time.Time, report func(Attempt)) {
	due := time.Now()
	if first.After(due) {
		due = first
	}
	tick := due // the latest point of the period's grid that is not after due
	timer := time.NewTimer(time.Until(due))
	defer timer.Stop()
	watch := newStallWatch(p.Timeout)
	for skipped := false; ; timer.Reset(time.Until(due)) {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		}
		// After the agent was frozen, every probe is due at once. Each waits for its own next tick
		// instead, but only once, so that a slow agent still probes.
		lateness := time.Since(due)
		if skipped = !skipped && lateness > p.Period; skipped {
			tick = tick.Add(time.Since(tick).Truncate(p.Period) + p.Period)
			due = tick
			continue
		}
		attempt := watch.attempt(ctx, handler)
		if ctx.Err() != nil {
			return
		}
		attempt.Lateness = lateness
		report(attempt)

		now := time.Now()
		if missed := now.Sub(tick).Truncate(p.Period); missed > 0 {
			tick, due = tick.Add(missed), now
		} else {
			tick = tick.Add(p.Period)
			due = tick
		}
	}
}

// Once makes a single attempt.
func Once(ctx context.Context, p *spec.Probe, handler handlers.Handler) Attempt {
	return newStallWatch(p.Timeout).attempt(ctx, handler)
}
