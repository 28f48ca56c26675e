package pod

import (
	"fmt"
	"slices"
	"strings"

	"github.com/probe-agent/probe-agent/internal/safetext"
	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

// maxReasons keeps the answer for a large pod short.
const maxReasons = 10

// Health answers a probe of the whole pod from held state. It gives a line, fit for a terminal, for
// each thing that is wrong, and none if all is well.
func (p *Pod) Health(question spec.ProbeType) (reasons []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if question == spec.Readiness && !p.deletedAt.IsZero() {
		return []string{"the pod is terminating"}
	}
	for _, c := range p.containers {
		if c.spec.Role == spec.Init && question != spec.Startup {
			continue
		}
		if reason := c.trouble(question); reason != "" {
			if len(reasons) == maxReasons {
				return append(reasons, "and more")
			}
			reasons = append(reasons, reason)
		}
	}
	if question == spec.Readiness {
		reasons = append(reasons, p.closedGates()...)
	}
	return reasons
}

// ContainerHealth is Health for one container. found is false if there is none of that name.
func (p *Pod) ContainerHealth(question spec.ProbeType, name string) (reasons []string, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.containers, func(c *container) bool { return c.spec.Name == name })
	if i < 0 {
		return nil, false
	}
	if reason := p.containers[i].trouble(question); reason != "" {
		reasons = append(reasons, reason)
	}
	return reasons, true
}

// Locked: trouble is empty if the answer to the question is yes.
func (c *container) trouble(question spec.ProbeType) string {
	var why string
	switch {
	case question == spec.Startup && !c.hasStartedUp(), question == spec.Readiness && !c.ready():
		why = c.standing()
	case question == spec.Liveness:
		why = c.livenessTrouble()
	}
	if why == "" {
		return ""
	}
	return safetext.OneLine(c.spec.Name + ": " + why)
}

// Locked: an init container has started up only when it has finished.
func (c *container) hasStartedUp() bool {
	return c.succeeded() || c.started() && c.spec.Role != spec.Init
}

// Locked: a container that has yet to get its turn, or has finished its work, counts as alive.
func (c *container) livenessTrouble() string {
	switch {
	case c.pod.pause.active() || c.pod.stopping:
		return ""
	case c.run == nil:
		if waiting := c.state.Waiting; c.succeeded() || waiting != nil && waiting.Reason == c.creatingReason() {
			return ""
		}
		return c.standing()
	case c.run.sentence != nil:
		return c.standing()
	}
	for _, p := range c.probes {
		if p.spec.Type != spec.Readiness && p.tally.Verdict == status.StateFailure {
			return p.standing()
		}
	}
	return ""
}

// Locked: standing says what keeps a container from being ready.
func (c *container) standing() string {
	switch waiting, terminated := c.state.Waiting, c.state.Terminated; {
	case waiting != nil:
		return strings.TrimSuffix(waiting.Reason+": "+waiting.Message, ": ")
	case terminated != nil:
		return fmt.Sprintf("%s, with exit code %d", terminated.Reason, terminated.ExitCode)
	case c.run == nil || c.pod.stopping:
		return "terminating"
	case c.spec.Role == spec.Init:
		return "still initializing"
	case c.run.sentence != nil:
		attempts := c.run.sentence.attempts
		return "being killed, since its " + causeText(c.run.sentence.cause) + " failed: " + attempts[len(attempts)-1].Message
	case !c.run.started:
		return c.probe(spec.Startup).standing()
	default:
		return c.probe(spec.Readiness).standing()
	}
}

// Locked: standing says why a probe's verdict is not success.
func (p *probe) standing() string {
	name, last := string(p.spec.Type)+" probe ", brief(p.record.last, historyMessageLimit)
	switch {
	case p.tally.Successes > 0:
		return fmt.Sprintf("%shas passed %d of the %d times that it needs", name, p.tally.Successes, p.spec.SuccessThreshold)
	case last.Result == status.Unknown:
		return name + "could not run: " + last.Message
	case last.Result == status.Failure && (p.tally.Failures > 0 || p.tally.Verdict == status.StateFailure):
		return fmt.Sprintf("%sfailed (%s): %s", name, last.Reason, last.Message)
	default:
		return name + "has not run yet"
	}
}
