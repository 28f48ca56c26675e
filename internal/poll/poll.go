// Package poll waits for the clock and for sockets at less cost than the Go runtime does.
//
// Most of a probe's CPU is waking threads. A runtime timer wakes the process twice, since it sleeps
// in whole milliseconds, and wakes the runtime's monitor thread too, as does any ordinary system call.
// A Poller instead keeps a timerfd and its sockets in one epoll set, which the runtime polls as a
// single file, and makes only non-blocking calls that the runtime is not told of.
// While that thread sleeps nothing is preempted, so a reader must bound how much it reads.
//
// A nil *Poller is valid, and uses the standard library. That is what runs outside Linux, in
// commands that probe once, and on a fake clock.
package poll

import (
	"context"
	"net"
	"net/netip"
	"time"
)

// Conn is a TCP connection. Its deadlines may do nothing: Close is what interrupts a Read or a Write.
type Conn interface {
	net.Conn
	CloseWrite() error
}

// Speaker says who sends a connection's first bytes.
type Speaker bool

// The speakers. Where we speak first, the handshake's last packet travels with our data.
const (
	WeSpeakFirst Speaker = true
	NobodySpeaks Speaker = false
)

// Dial connects to host:port, with the errors that package net gives. It knows nothing of proxies.
func (p *Poller) Dial(ctx context.Context, address string, speaker Speaker) (Conn, error) {
	if ip, err := netip.ParseAddrPort(address); err == nil && p != nil && ip.Addr().Zone() == "" && !ip.Addr().IsUnspecified() {
		return p.dial(ctx, ip, speaker)
	}
	c, err := (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return c.(Conn), nil
}

// SleepUntil waits, by the monotonic clock, and reports whether ctx outlasted the wait.
func (p *Poller) SleepUntil(ctx context.Context, at time.Time) bool {
	return p.NewAlarm().SleepUntil(ctx, at)
}

// Alarm lets one goroutine sleep, again and again.
type Alarm struct {
	poller *Poller
	ring   chan struct{}
	// at and index, which is its place in the queue or -1, are guarded by the Poller.
	at    time.Time
	index int
}

// NewAlarm makes an Alarm. It needs no closing.
func (p *Poller) NewAlarm() *Alarm { return &Alarm{poller: p, ring: make(chan struct{}, 1), index: -1} }

// SleepUntil waits, by the monotonic clock, and reports whether ctx outlasted the wait.
// After a false the Alarm is spent.
func (a *Alarm) SleepUntil(ctx context.Context, at time.Time) bool {
	if a.poller == nil {
		defer time.AfterFunc(time.Until(at), func() { nudge(a.ring) }).Stop()
	} else {
		a.poller.set(a, at)
		defer a.poller.unset(a)
	}
	select {
	case <-a.ring:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// nudge leaves a token in a channel that holds one.
func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
