package lint

import (
	"slices"
	"strings"
	"time"

	"github.com/probe-agent/probe-agent/internal/manifest"
	"github.com/probe-agent/probe-agent/internal/spec"
)

// podSubject is what the containers of a pod have in common.
type podSubject struct {
	pod         manifest.Workload
	startupTime time.Duration
	noCluster   bool
	ports       podPorts
	traffic     traffic
	relay       relay
}

func newPodSubject(w manifest.Workload, opts Options) *podSubject {
	p := &podSubject{pod: w, startupTime: opts.StartupTime, noCluster: opts.NoCluster, ports: declaredPorts(w.Pod), relay: findRelay(w.Pod)}
	if d, _, err := annotatedStartupTime(w.Pod); err == nil && d > 0 {
		p.startupTime = d
	}
	p.traffic = opts.Services.trafficTo(p)
	return p
}

// subject is what a rule looks at: one container, in its pod.
type subject struct {
	// Container has each relayed probe as it was before inject.
	*spec.Container
	*podSubject
	// probeParts and hookParts have what the probes and the hooks do, with each allOf taken apart.
	probeParts, hookParts []placedAction
}

// placedAction is one handler of a probe or a hook, with its path within the container.
type placedAction struct {
	spec.Action
	field string
	// title is how a sentence names it, such as "the liveness probe".
	title string
	// probe is nil for a hook.
	probe *spec.Probe
	// byAgent is set where probe-agent makes the attempt in any case, and no kubelet does.
	byAgent bool
}

func (p *podSubject) container(c *spec.Container) subject {
	s := subject{Container: p.relay.restore(c), podSubject: p}
	for _, probe := range s.Probes() {
		key := probe.Type.Key()
		byAgent := s.fromFlags() || p.relay.has(c.Name, probe.Type) || slices.ContainsFunc(c.Extensions, func(o spec.Origin) bool {
			return strings.HasPrefix(o.Field, probe.Origin.Field+".") && !isAlphaField(o)
		})
		for _, part := range probe.Parts() {
			s.probeParts = append(s.probeParts, placedAction{part.Action, key + "." + part.Field, "the " + string(probe.Type) + " probe", probe, byAgent})
		}
	}
	add := func(name string, hook *spec.Hook) {
		if hook != nil && !hook.Unrendered {
			s.hookParts = append(s.hookParts, placedAction{hook.Action, "lifecycle." + name + "." + string(hook.Kind()), "the " + name + " hook", nil, hook == s.OnProbeFailure})
		}
	}
	add("postStart", s.PostStart)
	add("preStop", s.PreStop)
	add("onProbeFailure", s.OnProbeFailure)
	return s
}

func (s subject) actions() []placedAction { return slices.Concat(s.probeParts, s.hookParts) }

func (s subject) livenessParts() []placedAction {
	return slices.DeleteFunc(slices.Clone(s.probeParts), func(a placedAction) bool { return a.probe != s.Liveness })
}

// at makes the remark on a field, given by its path within the container.
func (s subject) at(field, consequence, mend string) []remark {
	return s.fixAt(field, consequence, mend, nil)
}

func (s subject) fixAt(field, consequence, mend string, f fix) []remark {
	return []remark{{s.Locate(field), field, consequence, mend, f}}
}

// fromFlags reports whether the probes came from URLs, which say nothing of ports or of whose host it is.
func (s subject) fromFlags() bool { return s.Origin.Line == 0 }

func (p *podSubject) runsToCompletion() bool {
	return p.pod.RestartPolicy != spec.RestartAlways || p.pod.BackoffLimit != nil
}

// timingField is the path of a probe's period, timeout or initialDelay in the spelling that was used.
func (s subject) timingField(p *spec.Probe, name string) string {
	field := p.Type.Key() + "." + name
	if _, written := s.Fields[field]; written {
		return field
	}
	return field + "Seconds"
}

// envSource finds the entry of env that gives a variable its value.
func (s subject) envSource(name string) (spec.Source, bool) {
	for _, source := range slices.Backward(s.EnvSources) {
		if source.Name == name && source.Kind != spec.FromStore {
			return source, true
		}
	}
	return spec.Source{}, false
}

// knownEnv has the variables whose value is the same in any cluster, and no secret.
func (s subject) knownEnv() map[string]string {
	known := make(map[string]string, len(s.Env))
	for _, v := range s.Env {
		known[v.Name] = v.Value
	}
	for _, source := range s.EnvSources {
		if source.Kind != spec.FromLiteral && source.StoreKind != spec.ConfigMap || source.Kind == spec.FromLiteral && strings.Contains(source.Text, "$(") {
			delete(known, source.Name)
		}
	}
	secret := make(map[string]bool, len(s.pod.Secrets))
	for _, text := range s.pod.Secrets {
		secret[text] = true
	}
	for name, value := range known {
		if secret[value] {
			delete(known, name)
		}
	}
	return known
}
