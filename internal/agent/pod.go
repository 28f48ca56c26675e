package agent

import (
	"context"

	"github.com/probe-agent/probe-agent/internal/metrics"
	"github.com/probe-agent/probe-agent/internal/pod"
	"github.com/probe-agent/probe-agent/internal/spec"
)

// newPod completes the options with the agent's own.
func (a *Agent) newPod(podSpec *spec.Pod, options pod.Options) *pod.Pod {
	TuneGoRuntime(podSpec)
	options.Poller, options.Log, options.ReportOnly = a.Handlers.Poller, a.Log, a.options.ReportOnly
	options.Host, options.Version = a.options.Host, a.options.Version
	return pod.New(podSpec, options)
}

// serve runs a pod to its end, with the servers and the given tasks beside it, and returns its exit status.
func (a *Agent) serve(p *pod.Pod, tasks ...Task) (exitCode int) {
	scrape := metrics.Handler(metrics.Sources{Measure: p.Measure, LastReloadSucceeded: a.LastReloadSucceeded, Version: a.options.Version})
	tasks = append(tasks, a.NotifySystemd(p), func(ctx context.Context) { a.Server.ServePod(ctx, p, scrape) })
	Beside(func() { exitCode = p.Run() }, tasks...)
	return exitCode
}
