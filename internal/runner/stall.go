package runner

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/probe-agent/probe-agent/internal/handlers"
	"github.com/probe-agent/probe-agent/internal/status"
)

const (
	// jitter is how late a timer may be without the agent having stood still. The runtime lets a busy
	// goroutine, such as a scrape's, run for up to 20 ms.
	jitter       = 25 * time.Millisecond
	beatsPerWait = 20
	shortestBeat = 5 * time.Millisecond
)

// stallWatch finds out whether the agent stood still during an attempt, by how late its heartbeats
// come. It beats only while an attempt is slow, so it wakes nothing at rest.
type stallWatch struct {
	timeout, interval time.Duration

	mu    sync.Mutex
	timer *time.Timer
	// nextBeat is zero between attempts.
	nextBeat time.Time
	stood    time.Duration
}

func newStallWatch(timeout time.Duration) *stallWatch {
	return &stallWatch{timeout: timeout, interval: max(timeout/beatsPerWait, shortestBeat)}
}

// attempt runs the handler. A timeout during which the agent stood still for over a fifth of the time
// becomes unknown, since the app probably stood still too.
func (w *stallWatch) attempt(ctx context.Context, handler handlers.Handler) Attempt {
	began := time.Now()
	w.start(began)
	outcome := handler(ctx)
	ended := time.Now()
	if stood := w.stop(ended); mayComeOfAStall(outcome) && w.excuses(stood) {
		outcome.Result = status.Unknown
		outcome.Message = fmt.Sprintf("the agent itself stood still for %s during this attempt, so it does not count: %s",
			stood.Round(time.Millisecond), outcome.Message)
	}
	return Attempt{Outcome: outcome, Began: began, Duration: ended.Sub(began)}
}

// mayComeOfAStall includes a reset, since an app that runs on drops a connection that we left idle.
func mayComeOfAStall(o handlers.Outcome) bool {
	return o.Result == status.Failure && (o.Reason == status.ReasonTimeout || o.Reason == status.ReasonReset)
}

// excuses allows for the start of a stall, up to one interval, which no beat sees.
func (w *stallWatch) excuses(stood time.Duration) bool {
	return stood > 0 && stood+w.interval > w.timeout/5
}

func (w *stallWatch) start(now time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.nextBeat, w.stood = now.Add(w.interval), 0
	if w.timer == nil {
		w.timer = time.AfterFunc(w.interval, w.beat)
	} else {
		w.timer.Reset(w.interval)
	}
}

func (w *stallWatch) beat() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.nextBeat.IsZero() {
		w.observe(time.Now())
		w.timer.Reset(w.interval)
	}
}

func (w *stallWatch) stop(now time.Time) time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.observe(now)
	w.nextBeat = time.Time{}
	w.timer.Stop()
	return w.stood
}

func (w *stallWatch) observe(now time.Time) {
	if late := now.Sub(w.nextBeat); late > jitter {
		w.stood += late
	}
	w.nextBeat = now.Add(w.interval)
}
