package pod

import (
	"context"
	"time"

	"go.uber.org/zap"

	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

// container is one container's state, across its runs. It is guarded by pod.mu.
type container struct {
	pod *Pod
	log *zap.Logger
	// spec is replaced by a reload, which never happens in run mode.
	spec   *spec.Container
	probes []*probe

	// run is nil while there is no process.
	run *run
	// last is how the latest run ended.
	last             *ending
	state, lastState status.ContainerState
	restartCount     int
	restartsByCause  map[status.Cause]int
	backoff          backoffState

	// passed is closed when the next container may start, and ended when this one is over for good.
	passed, ended chan struct{}
}

// run is one process of a container.
type run struct {
	process Process
	// ctx ends with the process, or when the pod lets go of it.
	ctx    context.Context
	cancel context.CancelFunc
	// age is how old the process was when the pod first saw it.
	age time.Duration
	// clock is when initial delays count from: the process's start, then the startup probe's success.
	clock time.Time
	// probing is set once postStart has returned, and started once the startup probe has passed too.
	probing, started bool
	// sentence is set once the process is to be killed for its health. That closes condemned.
	sentence  *sentence
	condemned chan struct{}
}

// over is true a moment before ctx ends.
func (r *run) over() bool { return r.ctx.Err() != nil || isClosed(r.process.Done()) }

// sentence is why a process is killed.
type sentence struct {
	cause    status.Cause
	message  string
	attempts []status.Attempt
	evidence string
	grace    time.Duration
}

// ending is how a run ended.
type ending struct {
	at time.Time
	// sentence has the cause exit for a process that ended by itself.
	sentence
	exitCode int
	// shellStatus is exitCode, but 126 or 127 for a command that could not start.
	shellStatus int
}

// failed holds for a killed process even if it went with status 0.
func (e *ending) failed() bool { return e.exitCode != 0 || e.cause != status.CauseExit }

// neverSeen is the age of a process whose start is unknown.
const neverSeen = time.Duration(1<<63 - 1)

func newContainer(p *Pod, s *spec.Container) *container {
	c := &container{pod: p, log: p.options.Log.Named(s.Name), spec: s}
	for _, probeSpec := range s.Probes() {
		c.probes = append(c.probes, newProbe(c, probeSpec))
	}
	c.wait(c.creatingReason(), "")
	return c
}

// Locked.
func (c *container) creatingReason() string {
	if c.pod.mode == status.ModeRun && len(c.pod.spec.InitContainers) > 0 {
		return status.PodInitializing
	}
	return status.ContainerCreating
}

// Locked: setState moves a finished run into lastState.
func (c *container) setState(state status.ContainerState) {
	if c.state.Terminated != nil {
		c.lastState = c.state
	}
	c.state = state
}

// Locked.
func (c *container) wait(reason, message string) {
	c.setState(status.ContainerState{Waiting: &status.Waiting{Reason: reason, Message: message}})
}

// Locked: settle shows a container that will not get the restart it was waiting for as terminated.
func (c *container) settle() {
	if c.state.Waiting != nil && c.lastState.Terminated != nil {
		c.state, c.lastState = c.lastState, status.ContainerState{}
	}
}

// Locked: countStart counts a start that follows an earlier run.
func (c *container) countStart() {
	if c.last == nil {
		return
	}
	if c.restartsByCause == nil {
		c.restartsByCause = map[status.Cause]int{}
	}
	c.restartCount++
	c.restartsByCause[c.last.cause]++
}

// Locked: beginRun takes on a new process, with all counts afresh.
func (c *container) beginRun(process Process) *run {
	r := &run{process: process, age: neverSeen, clock: time.Now(), condemned: make(chan struct{})}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	if startedAt := process.StartedAt(); !startedAt.IsZero() {
		r.age, r.clock = time.Since(startedAt), startedAt
	}
	if process.Done() != nil {
		c.pod.goroutines.Go(func() {
			defer r.cancel()
			select {
			case <-process.Done():
			case <-r.ctx.Done():
			}
		})
	}
	for _, p := range c.probes {
		p.reset()
	}
	c.run = r
	return r
}

// Locked: beginProbing shows the container as running.
func (c *container) beginProbing() {
	c.setState(status.ContainerState{Running: &status.Running{StartedAt: stamp(c.run.clock)}})
	c.run.probing = true
	if c.spec.Startup == nil {
		c.markStarted()
	}
	c.syncProbes()
}

// Locked.
func (c *container) markStarted() {
	c.run.started = true
	if c.spec.Role == spec.Sidecar {
		c.letNextStart()
	}
}

// Locked.
func (c *container) letNextStart() {
	if c.passed != nil && !isClosed(c.passed) {
		close(c.passed)
	}
}

// Locked: forgetRun stops the probes and drops the process.
func (c *container) forgetRun() {
	if c.run != nil {
		c.run.cancel()
		c.run = nil
	}
	c.syncProbes()
}

// Locked: endRun records the end of the current process.
func (c *container) endRun() {
	r, code := c.run, c.run.process.Exit().Code
	c.forgetRun()
	c.last = &ending{at: time.Now(), sentence: sentence{cause: status.CauseExit}, exitCode: code, shellStatus: code}
	if r.sentence != nil {
		c.last.sentence = *r.sentence
	}
	reason := "Error"
	switch code {
	case 0:
		reason = "Completed"
	case status.ExitCodeUnknown:
		reason = "Unknown"
	}
	c.setState(status.ContainerState{Terminated: &status.Terminated{
		ExitCode: code, Reason: reason, StartedAt: stamp(r.process.StartedAt()), FinishedAt: stamp(c.last.at),
	}})
	c.log.Info("exited", zap.Int("exitCode", code))
	c.pod.refresh()
}

// Locked: succeeded reports whether the container has run, and well.
func (c *container) succeeded() bool {
	if c.state.Terminated == nil {
		return false
	}
	// Once the user stops the pod, only exit codes count.
	return !c.last.failed() || c.last.exitCode == 0 && !c.pod.deletedAt.IsZero()
}

// Locked.
func (c *container) started() bool { return c.run != nil && c.run.started }

// Locked: serving is readiness without regard to the pod's termination.
func (c *container) serving() bool {
	if c.spec.Role == spec.Init {
		return c.succeeded()
	}
	readiness := c.probe(spec.Readiness)
	return c.started() && c.run.sentence == nil && (readiness == nil || readiness.tally.Verdict == status.StateSuccess)
}

// Locked.
func (c *container) ready() bool {
	return c.serving() && (!c.pod.stopping || c.spec.Role == spec.Init)
}

// Locked: probe is nil if the container has none of that type.
func (c *container) probe(probeType spec.ProbeType) *probe {
	for _, p := range c.probes {
		if p.spec.Type == probeType {
			return p
		}
	}
	return nil
}

// stamp is a time as Kubernetes writes it.
func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
