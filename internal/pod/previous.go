package pod

import (
	"cmp"
	"maps"
	"slices"

	"github.com/probe-agent/probe-agent/internal/status"
)

// carryOnLocked takes over an earlier agent's events, and the past of those containers that are still there.
// The back-off and a Job's retries begin afresh.
func (p *Pod) carryOnLocked(previous *status.Document) {
	if previous == nil {
		return
	}
	p.events = slices.Clone(previous.Events[max(len(previous.Events)-maxEvents, 0):])
	for _, restart := range previous.Restarts {
		if p.containerLocked(restart.Container) != nil {
			p.restarts.add(restart, len(p.containers))
		}
	}
	for _, old := range slices.Concat(previous.Status.InitContainerStatuses, previous.Status.ContainerStatuses) {
		c := p.containerLocked(old.Name)
		if c == nil {
			continue
		}
		end := cmp.Or(old.State.Terminated, old.LastState.Terminated)
		c.restartCount, c.restartsByCause, c.lastState.Terminated = old.RestartCount, maps.Clone(old.RestartsByCause), end
		// A restart that was recorded but never made is made now.
		awaited := old.State.Running == nil && old.PID == 0 && end != nil
		if restart := p.restarts.latest(old.Name); awaited && restart != nil && stamp(restart.Time).Equal(end.FinishedAt) && restart.ExitCode == end.ExitCode {
			c.countRestartLocked(restart.Cause)
		}
	}
}
