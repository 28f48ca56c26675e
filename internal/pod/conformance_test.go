package pod_test

import (
	"cmp"
	"strings"
	"testing"
)

// The probe cases of Kubernetes' own end-to-end suite, each as a regular container and as a sidecar.
// The fake gives the result that the real handler gives for that target.

const upstreamWindow = 240

// hasty is the suite's usual timing.
const hasty = "initialDelaySeconds: 15, failureThreshold: 1"

func inBothRoles(t *testing.T, name, probes, podField string, s script, check func(h *harness)) {
	t.Helper()
	podField = cmp.Or(podField, always)
	scenario(t, name, func(t *testing.T) { check(run(t, podOf(app(probes), podField), scripts{"app": {s}})) })
	scenario(t, name+" as a sidecar", func(t *testing.T) {
		check(run(t, podOf(initContainers(sidecar("app", probes)), containers(container("main")), podField), scripts{"app": {s}}))
	})
}

func TestUpstreamCasesThatRestart(t *testing.T) {
	const shortGrace = "initialDelaySeconds: 10, failureThreshold: 1, terminationGracePeriodSeconds: 5"
	for _, c := range []struct {
		name, probes, podField string
		script                 script
		restartAt              seconds
	}{
		{"a file is removed, or a server turns sick, with or without a local redirect", liveness(hasty), "", script{liveness: until(10)}, 15},
		{"a command outlasts its timeout", liveness(hasty), "", script{liveness: answers("H")}, 16},
		{"a command fails and leaves a child", liveness(hasty), "", script{liveness: failing}, 15},
		{"startup fails", startup("initialDelaySeconds: 15") + ", " + liveness(hasty), "", script{startup: failing}, 35},
		{
			"liveness fails once startup has passed", startup("initialDelaySeconds: 15, failureThreshold: 60") + ", " + liveness(hasty), "",
			script{startup: after(10), liveness: failing}, 30,
		},
		{"liveness has a grace period of its own", liveness(shortGrace), grace(500), script{liveness: failing, deaf: true}, 15},
		{"startup has a grace period of its own", startup(shortGrace), grace(500), script{startup: failing, deaf: true}, 15},
		{"a gRPC port is closed", liveness("initialDelaySeconds: 60, failureThreshold: 1"), "", script{liveness: failing}, 60},
	} {
		inBothRoles(t, c.name, c.probes, c.podField, c.script, func(h *harness) {
			h.at(c.restartAt).wantTimes("app start", 0, c.restartAt)
			h.wantRestarts("app", 1)
		})
	}
	inBothRoles(t, "restartCount only rises", liveness("initialDelaySeconds: 5, failureThreshold: 1"), "", script{liveness: until(10)}, func(h *harness) {
		count := 0
		for now := seconds(0); now <= upstreamWindow; now++ {
			next := h.at(now).container("app").RestartCount
			h.want("restartCount has not fallen", next >= count, true)
			count = next
		}
		h.want("restartCount has reached 5", count >= 5, true)
	})
}

func TestUpstreamCasesThatAreStable(t *testing.T) {
	for _, c := range []struct {
		name, probes string
		script       script
		warning      []string
	}{
		{"a file is kept, or a TCP port is open", liveness(hasty), script{}, nil},
		{"an HTTP or gRPC server is healthy", liveness("initialDelaySeconds: 15, timeoutSeconds: 5, failureThreshold: 5"), script{}, nil},
		{"a redirect leads to another host", liveness(hasty), script{liveness: answers("W")}, []string{"23× Liveness probe warning: redirected"}},
		{
			"startup holds back a failing liveness", startup("initialDelaySeconds: 15, failureThreshold: 60") + ", " + liveness(hasty),
			script{startup: failing, liveness: failing}, nil,
		},
	} {
		inBothRoles(t, c.name, c.probes, "", c.script, func(h *harness) {
			h.at(upstreamWindow).wantStory("app", "0 start")
			h.want("attempts", len(h.times("app liveness"))+len(h.times("app startup")), 23)
			h.wantEvents("ProbeWarning", c.warning...)
		})
	}
}

func TestUpstreamCasesOfReadiness(t *testing.T) {
	inBothRoles(t, "not ready before the delay", readiness("initialDelaySeconds: 15"), "", script{}, func(h *harness) {
		h.at(14.9).wantReady(false)
		h.at(15).wantReady(true)
		h.at(upstreamWindow).wantStory("app", "0 start")
	})
	for name, answer := range map[string]check{"a port is closed": failing, "a command outlasts its timeout": answers("H")} {
		inBothRoles(t, "never ready while "+name, readiness(""), "", script{readiness: answer}, func(h *harness) {
			for now := seconds(0); now <= 60; now += 5 {
				h.at(now).wantReady(false)
			}
			h.wantStory("app", "0 start")
		})
	}
	probes := startup("periodSeconds: 5, failureThreshold: 120") + ", " + readiness("periodSeconds: 30")
	inBothRoles(t, "ready as soon as started", probes, "", script{startup: after(32)}, func(h *harness) {
		h.at(34.9).wantReady(false)
		h.at(35).wantReady(true)
	})
	probes = readiness("initialDelaySeconds: 5, periodSeconds: 2") + ", " + liveness("periodSeconds: 1, failureThreshold: 1")
	draining := script{readiness: untilSignalled, liveness: untilSignalled, drains: 30}
	inBothRoles(t, "probes that fail in a drain kill nothing", probes, grace(60), draining, func(h *harness) {
		h.at(10.5).wantReady(true)
		h.Terminate()
		h.at(20).wantReady(false)
		h.want("endpoint.serving", h.Status().Endpoint.Serving, false)
		h.at(41).wantStory("app", "0 start, 10.5 SIGTERM, 40.5 exit 0")
		for _, e := range h.Status().Events {
			h.want("a kill in "+e.Message, strings.Contains(e.Message, "failed liveness probe"), false)
		}
	})
}
