package status

import "time"

var snapshotTime = time.Date(2025, 3, 1, 12, 0, 0, 0, time.UTC)

func secondsAgo(n int) time.Time { return snapshotTime.Add(-time.Duration(n) * time.Second) }

// podOf returns a pod, five minutes old, whose conditions follow from its phase and containers.
func podOf(phase Phase, init []ContainerStatus, regular ...ContainerStatus) *Document {
	truth := map[bool]ConditionStatus{true: True, false: False}
	ready := count(regular, runsReady) == len(regular)
	return &Document{
		Metadata: Metadata{Name: "web", Namespace: "shop"},
		Status: PodStatus{
			Phase: phase, StartTime: secondsAgo(300), InitContainerStatuses: init, ContainerStatuses: regular,
			Conditions: []Condition{
				{Type: Initialized, Status: truth[phase != PhasePending]},
				{Type: Ready, Status: truth[ready]},
			},
		},
		Endpoint: Endpoint{Ready: ready, Serving: ready, Available: ready},
		Agent:    Agent{Version: "v1.2.3", Mode: ModeRun, Time: snapshotTime},
	}
}

func deleted(d *Document) *Document {
	d.Metadata.DeletionTimestamp = secondsAgo(1)
	d.Endpoint.Ready, d.Endpoint.Terminating = false, true
	return d
}

func inits(containers ...ContainerStatus) []ContainerStatus { return containers }

func up(name string, ready bool) ContainerStatus {
	return ContainerStatus{Name: name, Ready: ready, Started: true, State: ContainerState{Running: &Running{StartedAt: secondsAgo(19)}}}
}

func waitingFor(name, reason string) ContainerStatus {
	return ContainerStatus{Name: name, State: ContainerState{Waiting: &Waiting{Reason: reason}}}
}

func ended(name, reason string, code int) ContainerStatus {
	return ContainerStatus{Name: name, State: ContainerState{Terminated: &Terminated{Reason: reason, ExitCode: code, FinishedAt: secondsAgo(290)}}}
}

func asSidecar(c ContainerStatus, started bool) ContainerStatus {
	c.Sidecar, c.Started = true, started
	return c
}

func restarted(c ContainerStatus, times, lastSecondsAgo int) ContainerStatus {
	c.RestartCount = times
	c.LastState.Terminated = &Terminated{Reason: "Error", ExitCode: 137, FinishedAt: secondsAgo(lastSecondsAgo)}
	return c
}
