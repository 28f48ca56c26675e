package pod

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

// A missing process is looked for often at first, when its supervisor is most likely to be restarting it.
const (
	firstSearchPause = 50 * time.Millisecond
	lastSearchPause  = 500 * time.Millisecond
)

// watchedContainers leaves out plain init containers, unless the pod is to run them.
func (p *Pod) watchedContainers(s *spec.Pod) []*spec.Container {
	return slices.DeleteFunc(s.AllContainers(), func(c *spec.Container) bool {
		return c.Role == spec.Init && p.mode != status.ModeRun
	})
}

// Locked: assumeRunning is a container's whole life in monitor mode.
func (c *container) assumeRunning() {
	assumed, _ := c.pod.options.Runtime.Start(c.spec) // there is nothing to fail
	c.beginRun(assumed)
	c.beginProbing()
}

// watch is a container's life in attached mode: find the process, see it end, and find the next.
func (c *container) watch(ctx context.Context) {
	for pause := firstSearchPause; ctx.Err() == nil; {
		found, err := c.pod.options.Runtime.Start(c.currentSpec())
		if err == nil {
			c.follow(ctx, found)
			pause = firstSearchPause
			continue
		}
		c.pod.locked(func() { c.reportMissing(err.Error()) })
		sleep(ctx, pause)
		pause = min(2*pause, lastSearchPause)
	}
}

// Locked.
func (c *container) reportMissing(why string) {
	if waiting := c.state.Waiting; waiting != nil && waiting.Message == why {
		return
	}
	c.wait(status.ProcessNotFound, why)
	c.warn(status.ProcessNotFound, why)
	c.pod.refresh()
}

// follow probes a process until it ends or ctx does.
func (c *container) follow(ctx context.Context, found Process) {
	defer found.Release() //nolint:errcheck // letting go of an attached process cannot fail
	var r *run
	c.pod.locked(func() {
		c.countStart()
		c.event(status.EventNormal, "Started", "Container started")
		c.log.Info("attached", zap.Int("pid", found.PID()), zap.Int("restarts", c.restartCount))
		if err := found.Signal(0); err != nil && !c.pod.options.ReportOnly {
			c.warn("CannotSignal", "a failed probe will not restart the app: "+err.Error())
		}
		r = c.beginRun(found)
		c.beginProbing()
		c.pod.refresh()
	})
	// An agent that is leaving drops a kill. It lets go of the process first, so that no SIGKILL follows.
	leaving, leave := context.WithCancel(context.Background())
	defer leave()
	defer context.AfterFunc(ctx, func() {
		r.cancel()
		leave()
	})()
	for r.ctx.Err() == nil {
		select {
		case <-r.ctx.Done():
		case <-r.condemned:
			c.execute(leaving, r)
		}
	}
	if ctx.Err() == nil {
		c.pod.locked(func() {
			c.endRun()
			c.recordRestart()
		})
	}
}
