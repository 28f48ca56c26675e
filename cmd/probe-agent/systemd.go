package main

import (
	"context"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"go.uber.org/zap"

	"github.com/probe-agent/probe-agent/internal/pod"
	"github.com/probe-agent/probe-agent/internal/spec"
)

// notifyPatience is how long a last message may hold up the agent's exit, and how soon a lost one is sent again.
const notifyPatience = time.Second

// notifySystemd keeps systemd informed until ctx ends.
func notifySystemd(ctx context.Context, p *pod.Pod, log *zap.Logger) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		(&notifier{pod: p, log: log}).run(ctx)
	}()
	<-ctx.Done()
	select {
	case <-done:
	case <-time.After(notifyPatience): // a send blocks while the socket is full
	}
}

// notifier remembers what systemd has been told.
type notifier struct {
	pod *pod.Pod
	log *zap.Logger

	ready, stopping bool
	standing        string
	complained      bool
}

// run feeds the watchdog whatever the app's health, which is for the probes to act on.
func (n *notifier) run(ctx context.Context) {
	var watchdog <-chan time.Time
	if limit, err := daemon.SdWatchdogEnabled(false); err != nil {
		n.log.Warn("cannot feed systemd's watchdog", zap.Error(err))
	} else if limit > 0 {
		ticker := time.NewTicker(limit / 3) // so that one may be lost
		defer ticker.Stop()
		watchdog = ticker.C
	}
	for {
		var retry <-chan time.Time
		changed, leaving := n.pod.Changed(), ctx.Err() != nil
		if !n.update(leaving) {
			retry = time.After(notifyPatience)
		}
		if leaving {
			return
		}
		select {
		case <-changed:
		case <-retry:
		case <-watchdog:
			n.send(daemon.SdNotifyWatchdog)
		case <-ctx.Done():
		}
	}
}

// update reports whether systemd is now up to date.
func (n *notifier) update(leaving bool) bool {
	standing, reasons := "ready", n.pod.Health(spec.Readiness)
	if len(reasons) > 0 {
		standing = "not ready: " + reasons[0]
	}
	if len(reasons) == 0 && !n.ready {
		if n.ready = n.send(daemon.SdNotifyReady); !n.ready {
			return false
		}
	}
	if !n.stopping && (leaving || n.pod.Terminating()) {
		if n.stopping = n.send(daemon.SdNotifyStopping); !n.stopping {
			return false
		}
	}
	if standing != n.standing && !n.send("STATUS="+standing) {
		return false
	}
	n.standing = standing
	return true
}

func (n *notifier) send(message string) bool {
	_, err := daemon.SdNotify(false, message)
	if err != nil && !n.complained {
		n.complained = true
		n.log.Warn("cannot notify systemd", zap.Error(err))
	}
	return err == nil
}
