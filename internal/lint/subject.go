package lint

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/probe-agent/probe-agent/internal/spec"
)

// placedAction is the action of a probe or a hook, with its handler's path within the container.
type placedAction struct {
	spec.Action
	field string
	// title is how a sentence names it, such as "the liveness probe".
	title string
}

func (s subject) probeActions() []placedAction {
	var actions []placedAction
	for _, p := range s.Probes() {
		actions = append(actions, placedAction{p.Action, p.Type.Key() + "." + string(p.Kind()), "the " + string(p.Type) + " probe"})
	}
	return actions
}

func (s subject) hookActions() []placedAction {
	var actions []placedAction
	add := func(name string, hook *spec.Hook) {
		if hook != nil {
			actions = append(actions, placedAction{hook.Action, "lifecycle." + name + "." + string(hook.Kind()), "the " + name + " hook"})
		}
	}
	add("postStart", s.PostStart)
	add("preStop", s.PreStop)
	add("onProbeFailure", s.OnProbeFailure)
	return actions
}

func (s subject) actions() []placedAction { return slices.Concat(s.probeActions(), s.hookActions()) }

// fromFlags reports whether the probes came from URLs, which say nothing of ports or of whose host it is.
func (s subject) fromFlags() bool { return s.Origin.Line == 0 }

// runsToCompletion reports whether the pod is a batch job, which takes no traffic.
func (s subject) runsToCompletion() bool {
	return strings.Contains(s.pod.Kind, "Job") || s.pod.RestartPolicy != spec.RestartAlways && s.pod.Kind != "Pod"
}

// timingField is the path of a probe's period, timeout or initialDelay in the spelling that was used.
func (s subject) timingField(p *spec.Probe, name string) string {
	field := p.Type.Key() + "." + name
	if _, written := s.Fields[field]; written {
		return field
	}
	return field + "Seconds"
}

// window is how long a probe goes on failing before it acts. It saturates at over a century.
func window(p *spec.Probe) time.Duration {
	periods := min(int64(p.FailureThreshold), math.MaxInt64/2/int64(p.Period))
	return time.Duration(periods) * p.Period
}

// arithmetic shows how a probe's window comes about, as in "3 × 10s".
func arithmetic(p *spec.Probe) string {
	return strconv.Itoa(p.FailureThreshold) + " × " + seconds(p.Period)
}

// seconds writes a time in the unit of the manifest: 90s, not 1m30s.
func seconds(d time.Duration) string {
	if d > 0 && d < time.Second {
		return d.String()
	}
	return strconv.FormatFloat(d.Seconds(), 'f', -1, 64) + "s"
}

// periodsIn counts the periods that it takes to cover a time.
func periodsIn(d, period time.Duration) int64 { return int64(d/period + min(d%period, 1)) }
