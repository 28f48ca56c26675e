package agent

import (
	"errors"
	"syscall"

	"go.uber.org/zap"

	"github.com/probe-agent/probe-agent/internal/input"
	"github.com/probe-agent/probe-agent/internal/pod"
	"github.com/probe-agent/probe-agent/internal/runtimes"
)

// RunOptions is what `run` takes.
type RunOptions struct {
	Options
	Overrides input.Overrides
	Backoff   pod.Backoff
	// StopSignal is zero for none.
	StopSignal syscall.Signal
}

// CheckBackoff refuses delays that would restart in a tight loop, and holds the first to the longest.
func CheckBackoff(b *pod.Backoff) error {
	if b.Initial <= 0 || b.Max <= 0 {
		return errors.New("--backoff.initial and --backoff.max must be positive")
	}
	b.Initial = min(b.Initial, b.Max)
	return nil
}

// Run starts a pod's containers, and sees the pod to its end. After an error nothing has been started.
func Run(in *input.Input, options RunOptions) (exitCode int, err error) {
	if err := CheckBackoff(&options.Backoff); err != nil {
		return 0, err
	}
	podSpec, result, err := in.ToRun(options.Overrides)
	if err != nil {
		return 0, err
	}
	options.Host = in.Host
	a, err := Open(options.Options, runSignals(options.StopSignal)...)
	if err != nil {
		return 0, err
	}
	defer a.Close()
	kept := a.Store.LonePod(podSpec.Namespace, podSpec.Name)
	local, err := runtimes.NewLocal(podSpec, a.Reaper, a.Handlers)
	if err != nil {
		return 0, err
	}
	a.LogWarnings(result.Warnings)
	a.Adopt(podSpec)
	for _, line := range skipped(podSpec, result, options) {
		a.Log.Info(line)
	}

	p := a.newPod(podSpec, kept, pod.Options{Runtime: local, Backoff: options.Backoff, StopSignal: options.StopSignal})
	exitCode = p.serve(a.OnSignals(func(sig syscall.Signal) {
		switch {
		case sig == syscall.SIGINT && p.Terminating():
			p.Kill()
		case sig == syscall.SIGINT, sig == syscall.SIGTERM:
			p.Terminate()
		default:
			p.Forward(sig)
		}
	}))
	if err := local.Close(); err != nil {
		a.Log.Warn("cannot be sure that no descendant is left", zap.Error(err))
	}
	return exitCode, nil
}
