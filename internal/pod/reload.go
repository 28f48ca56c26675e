package pod

import (
	"maps"
	"slices"

	"github.com/probe-agent/probe-agent/internal/runner"
	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

// Reload takes on a new spec without changing any verdict. It is not for run mode.
// In attached mode the spec must have one container, which stands for the same process whatever its name.
func (p *Pod) Reload(s *spec.Pod) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stopping {
		return
	}
	p.spec = s
	maps.DeleteFunc(p.conditions.gates, func(name string, _ truth) bool { return !slices.Contains(s.ReadinessGates, name) })
	if p.mode == status.ModeAttached {
		p.containers[0].reload(p.watchedContainers(s)[0])
	} else {
		p.reloadContainers(p.watchedContainers(s))
	}
	p.refresh()
}

// Locked.
func (p *Pod) reloadContainers(specs []*spec.Container) {
	old := make(map[string]*container, len(p.containers))
	for _, c := range p.containers {
		old[c.spec.Name] = c
	}
	p.containers = nil
	for _, s := range specs {
		c, known := old[s.Name]
		if known {
			delete(old, s.Name)
			c.reload(s)
		} else {
			c = newContainer(p, s)
			c.assumeRunning()
		}
		p.containers = append(p.containers, c)
	}
	for _, c := range old {
		c.forgetRun()
	}
}

// Locked.
func (c *container) reload(s *spec.Container) {
	sameSetting := c.spec.WorkingDir == s.WorkingDir && slices.Equal(c.spec.Env, s.Env)
	var probes []*probe
	for _, probeSpec := range s.Probes() {
		p := c.probe(probeSpec.Type)
		switch {
		case p == nil:
			p = newProbe(c, probeSpec)
			if c.started() {
				p.tally.Verdict = status.StateSuccess // as its absence was
			}
		case !p.spec.Equal(probeSpec) || probeSpec.Exec != nil && !sameSetting:
			p.stop()
			p.spec, p.tally, p.failures = probeSpec, runner.Tally{Verdict: p.tally.Verdict}, nil
		}
		probes = append(probes, p)
	}
	for _, p := range c.probes {
		if !slices.Contains(probes, p) {
			p.stop()
		}
	}
	c.spec, c.probes = s, probes
	if c.run != nil && s.Startup == nil {
		c.markStarted()
	}
	c.syncProbes()
}
