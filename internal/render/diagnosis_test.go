package render

import (
	"strings"
	"testing"

	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

// probeOf returns a probe of the container "app" whose latest attempts failed, if any did.
func probeOf(kind spec.ProbeType, state status.State, failures int) status.Probe {
	p := status.Probe{
		Container: "app", Type: kind, Target: "http://127.0.0.1:8080/" + string(kind), State: state,
		ConsecutiveFailures: failures, PeriodSeconds: 10, TimeoutSeconds: 0.25, SuccessThreshold: 1, FailureThreshold: 3,
	}
	if failures > 0 {
		p.Last = &status.Attempt{Time: secondsAgo(2), Result: status.Failure, Reason: status.ReasonStatus, Message: "status 503", DurationSeconds: 0.0012}
	}
	return p
}

func probed(d *status.Document, probes ...status.Probe) *status.Document {
	d.Probes = probes
	return d
}

func TestVerdictAndFindings(t *testing.T) {
	app := func(ready bool, probes ...status.Probe) *status.Document {
		return probed(podOf(status.PhaseRunning, nil, up("app", ready)), probes...)
	}
	gated, fresh := app(true), app(true)
	gated.Endpoint = status.Endpoint{}
	gated.Status.Conditions = []status.Condition{{Type: status.Ready, Status: status.False, Message: "the gate is shut"}}
	fresh.Endpoint.Available = false

	for want, pod := range map[string]*status.Document{
		"is ready": app(true, probeOf(spec.Liveness, status.StateSuccess, 0)),
		"is ready, but not yet for minReadySeconds":                                    fresh,
		"is ready; app has failed its liveness probe: status 503":                      app(true, probeOf(spec.Liveness, status.StateSuccess, 1)),
		"is not ready; app has failed its liveness probe 3 times in a row: status 503": app(false, probeOf(spec.Liveness, status.StateFailure, 3)),
		"is not ready; app has yet to pass its readiness probe":                        app(false, probeOf(spec.Readiness, status.StateWaiting, 0)),
		"is not ready; app has yet to pass its startup probe: status 503": app(false,
			probeOf(spec.Startup, status.StateWaiting, 2), probeOf(spec.Readiness, status.StateWaiting, 0)),
		"is not ready; the gate is shut":                  gated,
		"is not ready; app is waiting (CrashLoopBackOff)": podOf(status.PhaseRunning, nil, waitingFor("app", status.CrashLoopBackOff)),
		"is not ready; migrate is running, and the rest wait for it": podOf(status.PhasePending,
			inits(up("migrate", false)), waitingFor("app", status.PodInitializing)),
		"is not ready; app is still starting, or is being stopped": app(false),
		"is terminating": deleted(app(false)),
		"has completed":  podOf(status.PhaseSucceeded, nil, ended("app", "Completed", 0)),
		"has failed; app has ended, exit code 143 (SIGTERM)": podOf(status.PhaseFailed, nil, ended("app", "Error", 143)),
	} {
		if got := strings.Join(append([]string{podView{pod}.verdict()}, podView{pod}.findings()...), "; "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOutlook(t *testing.T) {
	faltering, failed := probeOf(spec.Liveness, status.StateSuccess, 1), probeOf(spec.Liveness, status.StateFailure, 3)
	run, paused := status.Agent{Mode: status.ModeRun}, status.Agent{Mode: status.ModeRun, Time: snapshotTime, PausedUntil: secondsAgo(-60)}
	for _, test := range []struct {
		agent status.Agent
		probe status.Probe
		want  string
	}{
		{run, faltering, "2 failures to restart"},
		{status.Agent{Mode: status.ModeAttached}, faltering, "2 failures to restart"},
		{status.Agent{Mode: status.ModeMonitor}, faltering, "2 failures to /livez 503"},
		{status.Agent{Mode: status.ModeRun, ReportOnly: true}, faltering, "2 failures to fail (report only)"},
		{paused, faltering, "2 failures to fail (paused)"},
		{paused, probeOf(spec.Readiness, status.StateSuccess, 2), "1 failure to not ready"},
		{run, failed, "threshold reached"},
		{status.Agent{Mode: status.ModeMonitor}, failed, "1 success to pass"},
		{run, probeOf(spec.Readiness, status.StateWaiting, 0), "1 success to pass"},
		{run, probeOf(spec.Startup, status.StateSuccess, 0), "done"},
	} {
		d := podView{&status.Document{Agent: test.agent}}
		if got := d.outlook(test.probe, true); got != test.want {
			t.Errorf("%s probe under %+v: got %q, want %q", test.probe.Type, test.agent, got, test.want)
		}
		if got := d.outlook(test.probe, false); got != "idle" {
			t.Errorf("%s probe of a stopped container: got %q, want idle", test.probe.Type, got)
		}
	}
}
