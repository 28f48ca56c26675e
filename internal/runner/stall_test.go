package runner

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/probe-agent/probe-agent/internal/handlers"
	"github.com/probe-agent/probe-agent/internal/status"
)

func TestStallWatch(t *testing.T) {
	const ms = time.Millisecond
	timedOut := handlers.Outcome{Result: status.Failure, Reason: status.ReasonTimeout}
	for name, test := range map[string]struct {
		// The attempt takes a second, and the agent is frozen for these spans of it, one after another.
		freezes []time.Duration
		outcome handlers.Outcome
		want    status.Result
	}{
		"a hanging app":            {nil, timedOut, status.Failure},
		"a hiccup":                 {[]time.Duration{150 * ms}, timedOut, status.Failure},
		"just over a fifth":        {[]time.Duration{201 * ms}, timedOut, status.Unknown},
		"a freeze past the end":    {[]time.Duration{time.Minute}, timedOut, status.Unknown},
		"throttling":               {[]time.Duration{90 * ms, 90 * ms, 90 * ms, 90 * ms}, timedOut, status.Unknown},
		"a dropped connection":     {[]time.Duration{time.Minute}, handlers.Outcome{Result: status.Failure, Reason: status.ReasonReset}, status.Unknown},
		"a failure in spite of it": {[]time.Duration{time.Minute}, handlers.Outcome{Result: status.Failure, Reason: status.ReasonStatus}, status.Failure},
		"a success in spite of it": {[]time.Duration{time.Minute}, handlers.Outcome{Result: status.Success}, status.Success},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				watch := newStallWatch(time.Second)
				got := watch.attempt(t.Context(), func(context.Context) handlers.Outcome {
					deadline := time.Now().Add(time.Second)
					for _, freeze := range test.freezes {
						// A frozen process's timers fire only when it thaws.
						watch.timer.Reset(freeze)
						time.Sleep(freeze)
						synctest.Wait()
					}
					time.Sleep(time.Until(deadline))
					return test.outcome
				})
				if got.Result != test.want {
					t.Errorf("got %+v, want %s", got, test.want)
				}

				time.Sleep(time.Hour)
				next := watch.attempt(t.Context(), func(context.Context) handlers.Outcome {
					time.Sleep(time.Second)
					return timedOut
				})
				if next.Result != status.Failure {
					t.Errorf("the next attempt is excused too: %+v", next)
				}
			})
		})
	}
}
