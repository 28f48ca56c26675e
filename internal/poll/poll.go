// Package poll waits for the clock and for sockets at less cost than the Go runtime does.
//
// Most of a probe's CPU is waking threads. A runtime timer wakes the process twice, since it sleeps
// in whole milliseconds, and wakes the runtime's monitor thread too, as does any ordinary system call.
// A Poller instead keeps a timerfd and its sockets in one epoll set, which the runtime polls as a
// single file, and makes only non-blocking calls that the runtime is not told of.
// While that thread sleeps nothing is preempted, so a reader must bound how much it reads.
//
// It offers a dial and a sleep, which behave as the standard library's do.
// A nil *Poller is valid, and uses the standard library. That is what runs outside Linux, in
// commands that probe once, and on a fake clock.
package poll

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"time"
)

// DialContext is that of a net.Dialer without keep-alives, in its connections and in its errors.
// A TCP connection also has CloseWrite.
func (p *Poller) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	ip, err := netip.ParseAddrPort(address)
	if p != nil && network == "tcp" && err == nil && ip.Addr().Zone() == "" && !ip.Addr().IsUnspecified() && ctx.Err() == nil {
		if c, err := p.dial(ctx, ip); !errors.Is(err, errGaveUp) {
			return c, err
		}
	}
	return (&net.Dialer{KeepAlive: -1}).DialContext(ctx, network, address)
}

// errGaveUp is a dial whose context ended. The standard dialer then words the error, and connects to nothing.
var errGaveUp = errors.New("gave up")

// SleepUntil waits, by the monotonic clock, and reports whether ctx outlasted the wait.
func (p *Poller) SleepUntil(ctx context.Context, at time.Time) bool {
	a := &alarm{ring: make(chan struct{}, 1), at: at}
	if p == nil {
		defer time.AfterFunc(time.Until(at), func() { nudge(a.ring) }).Stop()
	} else {
		p.set(a)
		defer p.unset(a)
	}
	select {
	case <-a.ring:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// alarm wakes one sleeper.
type alarm struct {
	ring chan struct{}
	at   time.Time
	// index is its place in the Poller's queue, or -1, and is guarded by the Poller.
	index int
}

// nudge leaves a token in a channel that holds one.
func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
