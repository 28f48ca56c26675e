package main

import (
	"context"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"go.uber.org/zap"

	"github.com/probe-agent/probe-agent/internal/pod"
	"github.com/probe-agent/probe-agent/internal/spec"
)

// notifySystemd keeps systemd informed until ctx ends. The watchdog shows only that the agent runs:
// the app's health is for the probes to act on.
func notifySystemd(ctx context.Context, p *pod.Pod, log *zap.Logger) {
	complained := false
	send := func(message string) {
		if _, err := daemon.SdNotify(false, message); err != nil && !complained {
			complained = true
			log.Warn("cannot notify systemd", zap.Error(err))
		}
	}
	var watchdog <-chan time.Time
	if limit, err := daemon.SdWatchdogEnabled(false); err != nil {
		log.Warn("cannot feed systemd's watchdog", zap.Error(err))
	} else if limit > 0 {
		ticker := time.NewTicker(limit / 2)
		defer ticker.Stop()
		watchdog = ticker.C
	}

	var shown string
	var wasReady, stopping bool
	for {
		changed, standing := p.Changed(), "ready"
		if reasons := p.Health(spec.Readiness); len(reasons) > 0 {
			standing = "not ready: " + reasons[0]
		} else if !wasReady {
			wasReady = true
			send(daemon.SdNotifyReady)
		}
		if !stopping && (p.Terminating() || ctx.Err() != nil) {
			stopping = true
			send(daemon.SdNotifyStopping)
		}
		if standing != shown {
			shown = standing
			send("STATUS=" + standing)
		}
		if ctx.Err() != nil && stopping {
			return
		}
		select {
		case <-changed:
		case <-watchdog:
			send(daemon.SdNotifyWatchdog)
		case <-ctx.Done():
		}
	}
}
