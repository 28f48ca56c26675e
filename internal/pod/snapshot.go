package pod

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

const backoffLimitExceeded = "BackoffLimitExceeded"

// Status is a snapshot that later changes do not touch.
func (p *Pod) Status() *status.Document {
	p.mu.Lock()
	defer p.mu.Unlock()
	d := &status.Document{
		Metadata: status.Metadata{Name: p.spec.Name, Namespace: p.spec.Namespace, DeletionTimestamp: stamp(p.deletedAt)},
		Status: status.PodStatus{
			Phase: p.phase(), Conditions: p.conditionList(), StartTime: stamp(p.startTime), QOSClass: p.spec.QOSClass,
			ContainerStatuses: []status.ContainerStatus{},
		},
		Endpoint: p.endpoint(),
		Probes:   []status.Probe{},
		Events:   append([]status.Event{}, p.events...),
		Restarts: append([]status.Restart{}, p.restarts...),
		Agent: status.Agent{
			Version: p.options.Version, Mode: p.mode, Time: time.Now().UTC(),
			ReportOnly: p.options.ReportOnly, PausedUntil: p.pause.until.UTC(),
		},
	}
	if p.outOfRetries {
		d.Status.Reason, d.Status.Message = backoffLimitExceeded, "Job has reached the specified backoff limit"
	}
	for _, c := range p.containers {
		if c.spec.Role == spec.Regular {
			d.Status.ContainerStatuses = append(d.Status.ContainerStatuses, c.status())
		} else {
			d.Status.InitContainerStatuses = append(d.Status.InitContainerStatuses, c.status())
		}
		for _, probe := range c.probes {
			d.Probes = append(d.Probes, probe.status())
		}
	}
	slices.SortFunc(d.Status.ContainerStatuses, func(a, b status.ContainerStatus) int { return cmp.Compare(a.Name, b.Name) })
	return d
}

// Locked.
func (p *Pod) phase() status.Phase {
	hasNeverRun := func(c *container) bool {
		return c.spec.Role == spec.Regular && c.state.Running == nil && c.last == nil
	}
	switch {
	case p.finalPhase != "":
		return p.finalPhase
	case slices.ContainsFunc(p.containers, hasNeverRun), p.mode == status.ModeRun && !p.conditions.initialized.holds:
		return status.PhasePending
	default:
		return status.PhaseRunning
	}
}

// Locked.
func (p *Pod) endpoint() status.Endpoint {
	ready := p.conditions.ready
	isNotServing := func(c *container) bool { return !c.serving() }
	return status.Endpoint{
		Ready:       ready.holds,
		Serving:     !slices.ContainsFunc(p.containers, isNotServing) && len(p.closedGates()) == 0,
		Terminating: !p.deletedAt.IsZero(),
		Available:   ready.holds && time.Since(ready.since) >= p.spec.MinReady,
	}
}

// Locked.
func (c *container) status() status.ContainerStatus {
	s := status.ContainerStatus{
		Name: c.spec.Name, Image: c.spec.Image, Sidecar: c.spec.Role == spec.Sidecar,
		State: c.state, LastState: c.lastState, RestartCount: c.restartCount,
		Ready: c.ready(), Started: c.started(),
	}
	if c.run != nil {
		s.PID = c.run.process.PID()
	}
	return s
}

// Locked.
func (p *probe) status() status.Probe {
	unlessZero := func(a status.Attempt) *status.Attempt {
		if a.Result == "" {
			return nil
		}
		return &a
	}
	return status.Probe{
		Container: p.container.spec.Name, Type: p.spec.Type, Handler: p.spec.Kind(), Target: p.spec.Target(p.container.pod.options.Host),
		State: p.state(), ConsecutiveSuccesses: p.tally.Successes, ConsecutiveFailures: p.tally.Failures,
		PeriodSeconds: p.spec.Period.Seconds(), TimeoutSeconds: p.spec.Timeout.Seconds(),
		SuccessThreshold: p.spec.SuccessThreshold, FailureThreshold: p.spec.FailureThreshold,
		Last: unlessZero(p.record.last), LastFailure: unlessZero(p.record.lastFailure),
		History: append([]status.Attempt{}, p.record.history...),
	}
}

// Locked: a success does not outlive its process.
func (p *probe) state() status.State {
	if p.container.run == nil && p.tally.Verdict == status.StateSuccess {
		return status.StateWaiting
	}
	return p.tally.Verdict
}

// Measurements is a snapshot for metrics.
type Measurements struct {
	Name, Namespace, UID string
	Ready                bool
	Lateness             Histogram
	Containers           []ContainerMeasurements
	Probes               []ProbeMeasurements
}

// ContainerMeasurements is one container's part of Measurements.
type ContainerMeasurements struct {
	Name     string
	Restarts map[status.Cause]int
}

// ProbeMeasurements is one probe's part of Measurements.
type ProbeMeasurements struct {
	Container           string
	Spec                *spec.Probe
	Up, Paused          bool
	ConsecutiveFailures int
	Counts
}

// Measure takes a snapshot for metrics.
func (p *Pod) Measure() Measurements {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := Measurements{Name: p.spec.Name, Namespace: p.spec.Namespace, UID: p.spec.UID, Ready: p.conditions.ready.holds, Lateness: p.lateness}
	for _, c := range p.containers {
		m.Containers = append(m.Containers, ContainerMeasurements{Name: c.spec.Name, Restarts: maps.Clone(c.restartsByCause)})
		for _, probe := range c.probes {
			counts := probe.record.Counts
			counts.FailuresByReason = maps.Clone(counts.FailuresByReason)
			m.Probes = append(m.Probes, ProbeMeasurements{
				Container: c.spec.Name, Spec: probe.spec, Counts: counts, ConsecutiveFailures: probe.tally.Failures,
				Up: probe.state() == status.StateSuccess, Paused: p.pause.active() && probe.spec.Type != spec.Readiness,
			})
		}
	}
	return m
}
