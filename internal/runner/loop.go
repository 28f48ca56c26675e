package runner

import (
	"context"
	"time"

	"github.com/probe-agent/probe-agent/internal/handlers"
	"github.com/probe-agent/probe-agent/internal/poll"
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
func Loop(ctx context.Context, alarm *poll.Alarm, p *spec.Probe, handler handlers.Handler, first time.Time, report func(Attempt)) {
	if now := time.Now(); first.Before(now) {
		first = now
	}
	when, watch := schedule{period: p.Period, tick: first, due: first}, newStallWatch(p.Timeout)
	for alarm.SleepUntil(ctx, when.due) {
		if when.skips(time.Now()) {
			continue
		}
		attempt := watch.attempt(ctx, handler)
		if ctx.Err() != nil {
			return
		}
		attempt.Lateness = attempt.Began.Sub(when.due)
		report(attempt)
		when.advance(attempt.Began, time.Now())
	}
}

// Once makes a single attempt.
func Once(ctx context.Context, p *spec.Probe, handler handlers.Handler) Attempt {
	return newStallWatch(p.Timeout).attempt(ctx, handler)
}
