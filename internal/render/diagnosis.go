package render

import (
	"fmt"
	"slices"

	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

// podView puts a pod's status into words.
type podView struct{ *status.Document }

// verdict is the pod's standing, as the end of a sentence that opens with its name.
func (d podView) verdict() string {
	switch {
	case d.Status.Phase == status.PhaseSucceeded:
		return "has completed"
	case d.Status.Phase == status.PhaseFailed:
		return "has failed"
	case d.Endpoint.Terminating:
		return "is terminating"
	case !d.Endpoint.Ready:
		return "is not ready"
	case !d.Endpoint.Available:
		return "is ready, but not yet for minReadySeconds"
	default:
		return "is ready"
	}
}

// findings says what keeps the pod from being ready and then what threatens it, a sentence each.
func (d podView) findings() []string {
	var found []string
	if d.Status.Message != "" {
		found = append(found, d.Status.Message)
	}
	if d.Status.Phase == status.PhaseSucceeded || d.Endpoint.Terminating {
		return found
	}
	probes := map[string][]status.Probe{}
	for _, p := range d.Probes {
		probes[p.Container] = append(probes[p.Container], p)
	}
	var threats []string
	for _, c := range d.reachedContainers() {
		if c.State.Running != nil && d.isInit(c) {
			found = append(found, c.Name+" is running, and the rest wait for it")
		} else if !c.Ready {
			found = append(found, c.Name+" "+whyUnready(c, probes[c.Name]))
		}
		for _, p := range probes[c.Name] {
			if c.State.Running != nil && p.ConsecutiveFailures > 0 && (c.Ready || p.Type == spec.Liveness && p.State != status.StateFailure) {
				threats = append(threats, c.Name+" "+failing(p))
			}
		}
	}
	if ready := d.Status.Condition(status.Ready); len(found) == 0 && ready.Message != "" {
		found = append(found, ready.Message)
	}
	return append(found, threats...)
}

// reachedContainers leaves out those that only wait for an init container.
func (d podView) reachedContainers() []status.ContainerStatus {
	return slices.DeleteFunc(d.containers(), func(c status.ContainerStatus) bool {
		return c.State.Waiting != nil && c.State.Waiting.Reason == status.PodInitializing
	})
}

func (d podView) containers() []status.ContainerStatus {
	return slices.Concat(d.Status.InitContainerStatuses, d.Status.ContainerStatuses)
}

func (d podView) isInit(c status.ContainerStatus) bool {
	return !c.Sidecar &&
		slices.ContainsFunc(d.Status.InitContainerStatuses, func(other status.ContainerStatus) bool { return other.Name == c.Name })
}

func whyUnready(c status.ContainerStatus, probes []status.Probe) string {
	if waiting := c.State.Waiting; waiting != nil {
		return withDetail("is waiting ("+waiting.Reason+")", waiting.Message)
	}
	if end := c.State.Terminated; end != nil {
		return withDetail("has ended, "+exitCode(end.ExitCode), end.Message)
	}
	// In the order in which one probe's verdict makes the next beside the point.
	for _, kind := range []spec.ProbeType{spec.Startup, spec.Liveness, spec.Readiness} {
		i := slices.IndexFunc(probes, func(p status.Probe) bool { return p.Type == kind })
		if i < 0 {
			continue
		}
		switch p := probes[i]; {
		case p.State == status.StateSuccess, kind == spec.Liveness && p.State != status.StateFailure:
		case p.ConsecutiveFailures > 0 && (p.State == status.StateFailure || kind == spec.Readiness):
			return failing(p)
		default:
			return withDetail(fmt.Sprintf("has yet to pass its %s probe", kind), lastMessage(p))
		}
	}
	return "is still starting, or is being stopped"
}

func failing(p status.Probe) string {
	text := fmt.Sprintf("has failed its %s probe", p.Type)
	if p.ConsecutiveFailures > 1 {
		text += fmt.Sprintf(" %d times in a row", p.ConsecutiveFailures)
	}
	return withDetail(text, lastMessage(p))
}

func lastMessage(p status.Probe) string {
	if p.Last == nil || p.Last.Result.Passed() {
		return ""
	}
	return attemptText(*p.Last)
}

// outlook says how far a probe is from changing its verdict, and what that would bring.
func (d podView) outlook(p status.Probe, running bool) string {
	switch {
	case !running:
		return "idle"
	case p.Type == spec.Startup && p.State == status.StateSuccess:
		return "done"
	case d.Endpoint.Terminating && p.Type != spec.Readiness:
		return "no effect now"
	case p.Type != spec.Readiness && d.kills() && p.ConsecutiveFailures >= p.FailureThreshold:
		return "threshold reached"
	case p.State == status.StateFailure, p.Type == spec.Readiness && p.State == status.StateWaiting:
		return plural(max(p.SuccessThreshold-p.ConsecutiveSuccesses, 1), "success", "successes") + " to pass"
	default:
		return plural(max(p.FailureThreshold-p.ConsecutiveFailures, 1), "failure", "failures") + " to " + d.consequence(p.Type)
	}
}

func (d podView) consequence(kind spec.ProbeType) string {
	switch {
	case kind == spec.Readiness:
		return "not ready"
	case d.kills():
		return "restart"
	case d.paused():
		return "fail (paused)"
	case d.Agent.Mode == status.ModeMonitor:
		return "/livez 503"
	default:
		return "fail (report only)"
	}
}

func (d podView) paused() bool { return d.Agent.PausedUntil.After(d.Agent.Time) }

func (d podView) kills() bool {
	return d.Agent.Mode != status.ModeMonitor && !d.Agent.ReportOnly && !d.paused()
}

// why puts a restart's cause in words.
func restartCause(r status.Restart) string {
	switch r.Cause {
	case status.CauseExit:
		return "exited"
	case status.CausePostStart:
		return "failed its postStart hook"
	default:
		return fmt.Sprintf("failed its %s probe", r.Cause)
	}
}

func exitCode(code int) string {
	if code == status.ExitCodeUnknown {
		return "exit code unknown"
	}
	// Only the signals that have one number everywhere.
	signals := map[int]string{1: "HUP", 2: "INT", 3: "QUIT", 6: "ABRT", 9: "KILL", 11: "SEGV", 15: "TERM"}
	if name, ok := signals[code-128]; ok {
		return fmt.Sprintf("exit code %d (SIG%s)", code, name)
	}
	return fmt.Sprintf("exit code %d", code)
}

func withDetail(text, detail string) string {
	if detail == "" {
		return text
	}
	return text + ": " + detail
}

func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}
