package tune

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/probe-agent/probe-agent/internal/client"
	"github.com/probe-agent/probe-agent/internal/input"
	"github.com/probe-agent/probe-agent/internal/manifest"
	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
	"github.com/probe-agent/probe-agent/internal/trial"
)

// askPause is short enough for the 40 attempts that an agent keeps to leave no gap.
const askPause = time.Second

// ask takes the record from a running agent, and goes on asking for options.For. It fills in a subject that is inferred.
func ask(ctx context.Context, s *subject, in *input.Input, options Options, progress *trial.Progress) (*record, error) {
	agent, err := client.New(options.Agent)
	if err != nil {
		return nil, err
	}
	wanted := in.Workloads
	if !s.inferred {
		wanted = []string{s.Workload()}
	}
	if options.For > 0 {
		progress.Step("following the agent", options.For)
		defer progress.Done()
	}
	seen := sightings{}
	for end := time.Now().Add(options.For); ; {
		snapshot, err := agent.Status(ctx, client.Query{})
		if err != nil {
			return nil, FailedError{err}
		}
		workload, pods, err := choosePods(snapshot, wanted)
		if err != nil {
			return nil, err
		}
		for _, d := range pods {
			seen.take(d)
		}
		if s.Pod == nil && len(pods) > 0 {
			s.Pod = podOf(workload, pods[len(pods)-1], in.Container)
		}
		if !time.Now().Before(end) {
			return seen.record(s.Pod)
		}
		select {
		case <-time.After(min(askPause, time.Until(end))):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// choosePods gives an agent's one pod, or the replicas of one of up's workloads.
func choosePods(snapshot status.Snapshot, wanted []string) (workload string, pods []*status.Document, err error) {
	if snapshot.Pod != nil {
		return "Pod/" + snapshot.Pod.Metadata.Name, []*status.Document{snapshot.Pod}, nil
	}
	var names []string
	var chosen []status.Workload
	for _, w := range snapshot.Overview.Workloads {
		name := w.Kind + "/" + w.Name
		names = append(names, name)
		if len(wanted) == 0 || slices.ContainsFunc(wanted, func(want string) bool { return want == w.Name || strings.EqualFold(want, name) }) {
			workload, chosen = name, append(chosen, w)
		}
	}
	if len(chosen) != 1 {
		return "", nil, fmt.Errorf("choose one of the agent's workloads with --workload: %s", strings.Join(names, ", "))
	}
	for _, d := range snapshot.Overview.Pods {
		if d.Metadata.Namespace == chosen[0].Namespace && slices.Contains(chosen[0].Pods, d.Metadata.Name) {
			pods = append(pods, d)
		}
	}
	return workload, pods, nil
}

// podOf has what a status says of a pod's probes, which is all but their initial delays.
func podOf(workload string, d *status.Document, only string) *spec.Pod {
	pod := &spec.Pod{}
	pod.Kind, pod.Name, _ = strings.Cut(workload, "/")
	for _, p := range d.Probes {
		if only != "" && p.Container != only {
			continue
		}
		if n := len(pod.Containers); n == 0 || pod.Containers[n-1].Name != p.Container {
			pod.Containers = append(pod.Containers, &spec.Container{Name: p.Container})
		}
		probe := &spec.Probe{
			Type: p.Type, Period: duration(p.PeriodSeconds), Timeout: duration(p.TimeoutSeconds),
			SuccessThreshold: p.SuccessThreshold, FailureThreshold: p.FailureThreshold,
		}
		probe.ApplyDefaults()
		if probe.Action, _ = manifest.ParseURL(p.Target); p.Handler == spec.KindExec { // only a command changes the proposal
			probe.Action = spec.Action{Exec: &spec.Exec{}}
		}
		setProbe(pod.Containers[len(pod.Containers)-1], probe)
	}
	return pod
}

func duration(seconds float64) time.Duration { return time.Duration(seconds * float64(time.Second)) }

// sightings gathers what an agent's snapshots show, each of which has only the latest attempts.
type sightings map[replica]*sighting

type replica struct{ pod, container string }

type sighting struct {
	attempts map[spec.ProbeType]trial.Attempts
	// ends are when processes gave way to others, and starts when those began that the agent saw start.
	ends, starts []time.Time
	// since is from when no attempt is missing. It is zero if none is.
	since time.Time
}

func (all sightings) take(d *status.Document) {
	for _, c := range slices.Concat(d.Status.InitContainerStatuses, d.Status.ContainerStatuses) {
		key := replica{d.Metadata.Name, c.Name}
		if all[key] == nil {
			all[key] = &sighting{attempts: map[spec.ProbeType]trial.Attempts{}}
		}
		s := all[key]
		for _, p := range d.Probes {
			if p.Container == c.Name {
				s.takeAttempts(p)
			}
		}
		for _, restart := range d.Restarts {
			if restart.Container == c.Name && !slices.ContainsFunc(s.ends, restart.Time.Equal) {
				s.ends = append(s.ends, restart.Time)
			}
		}
		// Under monitor the start is the agent's, and an attached process may be older than the agent.
		if running := c.State.Running; running != nil && (d.Agent.Mode == status.ModeRun || d.Agent.Mode == status.ModeAttached && c.RestartCount > 0) &&
			!slices.ContainsFunc(s.starts, running.StartedAt.Equal) {
			s.starts = append(s.starts, running.StartedAt)
		}
	}
}

func (s *sighting) takeAttempts(p status.Probe) {
	kept := s.attempts[p.Type]
	if len(kept) == 0 && len(p.History) >= status.HistoryLength && p.Type != spec.Startup && p.History[0].Time.After(s.since) {
		s.since = p.History[0].Time
	}
	for _, a := range p.History {
		if len(kept) == 0 || a.Time.After(kept[len(kept)-1].Began) {
			kept = append(kept, trial.AttemptOf(a))
		}
	}
	s.attempts[p.Type] = kept
}

// between is the attempts at one process. A zero end is none.
func (s *sighting) between(probe spec.ProbeType, begin, end time.Time) trial.Attempts {
	attempts := s.attempts[probe].Since(begin)
	if end.IsZero() {
		return attempts
	}
	return attempts[:len(attempts)-len(attempts.Since(end))]
}

func (s *sighting) addTo(h *history) {
	var begin time.Time
	for _, end := range append(s.ends, time.Time{}) {
		h.liveness.add(s.between(spec.Liveness, begin, end))
		h.readiness.add(s.between(spec.Readiness, begin, end))
		// A start's time is cut to the second, so it can seem to be before the end of the run before.
		belongs := func(t time.Time) bool {
			return !t.Before(begin.Truncate(time.Second)) && (end.IsZero() || t.Before(end.Truncate(time.Second)))
		}
		if i := slices.IndexFunc(s.starts, belongs); i >= 0 {
			started := slices.MaxFunc([]time.Time{s.starts[i], begin}, time.Time.Compare)
			timed := startOf(started, func(probe spec.ProbeType) trial.Attempts {
				if probe != spec.Startup && started.Before(s.since) {
					return nil // its first pass is forgotten
				}
				return s.between(probe, begin, end)
			})
			if timed.total() > 0 {
				h.starts = append(h.starts, timed)
			}
		}
		begin = end
	}
}

func (all sightings) record(pod *spec.Pod) (*record, error) {
	r := newRecord(true)
	byPod := func(a, b replica) int { return strings.Compare(a.pod, b.pod) }
	for _, key := range slices.SortedFunc(maps.Keys(all), byPod) {
		all[key].addTo(r.of(key.container))
	}
	if pod == nil || !pod.HasProbes() {
		return nil, FailedError{errors.New("the agent has no such probes")}
	}
	for _, c := range pod.AllContainers() {
		if h := r.of(c.Name); len(c.Probes()) > 0 && len(h.starts)+len(h.liveness.stretches)+len(h.readiness.stretches) == 0 {
			return nil, FailedError{fmt.Errorf("the agent has no record of a probe of container %s that passed; status --describe says why", c.Name)}
		}
	}
	return r, nil
}
