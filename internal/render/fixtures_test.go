package render

import (
	"time"

	"github.com/probe-agent/probe-agent/internal/status"
)

var snapshotTime = time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)

func secondsAgo(n int) time.Time { return snapshotTime.Add(-time.Duration(n) * time.Second) }

// podOf returns a pod, five minutes old, whose conditions follow from its phase and containers.
func podOf(phase status.Phase, init []status.ContainerStatus, regular ...status.ContainerStatus) *status.Document {
	truth := map[bool]status.ConditionStatus{true: status.True, false: status.False}
	ready := count(regular, runsReady) == len(regular)
	return &status.Document{
		Metadata: status.Metadata{Name: "web", Namespace: "shop"},
		Status: status.PodStatus{
			Phase: phase, StartTime: secondsAgo(300), InitContainerStatuses: init, ContainerStatuses: regular,
			Conditions: []status.Condition{
				{Type: status.Initialized, Status: truth[phase != status.PhasePending]},
				{Type: status.Ready, Status: truth[ready]},
			},
		},
		Endpoint: status.Endpoint{Ready: ready, Serving: ready, Available: ready},
		Agent:    status.Agent{Version: "v1.2.3", Mode: status.ModeRun, Time: snapshotTime},
	}
}

func deleted(d *status.Document) *status.Document {
	d.Metadata.DeletionTimestamp = secondsAgo(1)
	d.Endpoint.Ready, d.Endpoint.Terminating = false, true
	return d
}

func inits(containers ...status.ContainerStatus) []status.ContainerStatus { return containers }

func up(name string, ready bool) status.ContainerStatus {
	return status.ContainerStatus{Name: name, Ready: ready, Started: true, State: status.ContainerState{Running: &status.Running{StartedAt: secondsAgo(19)}}}
}

func waitingFor(name, reason string) status.ContainerStatus {
	return status.ContainerStatus{Name: name, State: status.ContainerState{Waiting: &status.Waiting{Reason: reason}}}
}

func ended(name, reason string, code int) status.ContainerStatus {
	return status.ContainerStatus{Name: name, State: status.ContainerState{Terminated: &status.Terminated{Reason: reason, ExitCode: code, FinishedAt: secondsAgo(290)}}}
}

func asSidecar(c status.ContainerStatus, started bool) status.ContainerStatus {
	c.Sidecar, c.Started = true, started
	return c
}

func restarted(c status.ContainerStatus, times, lastSecondsAgo int) status.ContainerStatus {
	c.RestartCount = times
	c.LastState.Terminated = &status.Terminated{Reason: "Error", ExitCode: 137, FinishedAt: secondsAgo(lastSecondsAgo)}
	return c
}
