package status

import (
	"strings"
	"testing"
)

func TestSummarize(t *testing.T) {
	held := waitingFor("app", PodInitializing)
	done := ended("migrate", "Completed", 0)
	deadline := podOf(PhaseFailed, nil, up("app", false))
	deadline.Status.Reason = "DeadlineExceeded"
	gated := podOf(PhaseRunning, nil, done, up("b", true))
	gated.Status.Conditions = []Condition{{Type: Ready, Status: True}}

	tests := []struct {
		name string
		pod  *Document
		want string // READY, STATUS and RESTARTS
	}{
		{"ready", podOf(PhaseRunning, nil, up("app", true)), "1/1 Running 0"},
		{"one of two ready", podOf(PhaseRunning, nil, up("a", true), up("b", false)), "1/2 Running 0"},
		{"creating", podOf(PhasePending, nil, waitingFor("app", ContainerCreating)), "0/1 ContainerCreating 0"},
		{"restarts add up", podOf(PhaseRunning, nil, restarted(up("a", true), 1, 20), restarted(up("b", true), 2, 90)), "2/2 Running 3 (20s ago)"},
		{"first back-off", podOf(PhaseRunning, nil, restarted(waitingFor("app", CrashLoopBackOff), 0, 5)), "0/1 CrashLoopBackOff 0"},
		{"first container wins", podOf(PhaseRunning, nil, ended("a", "Error", 1), waitingFor("b", CrashLoopBackOff)), "0/2 Error 0"},
		{"completed", podOf(PhaseSucceeded, nil, done), "0/1 Completed 0"},
		{"exit without a reason", podOf(PhaseFailed, nil, ended("app", "", 3)), "0/1 ExitCode:3 0"},
		{"completed beside failed", podOf(PhaseFailed, nil, done, ended("b", "Error", 1)), "0/2 Error 0"},
		{"completed beside running", podOf(PhaseRunning, nil, done, up("b", true)), "1/2 NotReady 0"},
		{"completed in a ready pod", gated, "1/2 Running 0"},
		{"pod's own reason", deadline, "0/1 DeadlineExceeded 0"},
		{"first init", podOf(PhasePending, inits(up("a", false), waitingFor("b", PodInitializing)), held), "0/1 Init:0/2 0"},
		{"second init", podOf(PhasePending, inits(done, waitingFor("b", PodInitializing)), held), "0/1 Init:1/2 0"},
		{"init failed", podOf(PhasePending, inits(ended("a", "Error", 1)), held), "0/1 Init:Error 0"},
		{"init backs off", podOf(PhasePending, inits(restarted(waitingFor("a", CrashLoopBackOff), 2, 8)), held), "0/1 Init:CrashLoopBackOff 2 (8s ago)"},
		{"init restarts are forgotten", podOf(PhaseRunning, inits(restarted(done, 2, 8)), up("app", true)), "1/1 Running 0"},
		{"sidecar starting", podOf(PhasePending, inits(asSidecar(up("proxy", false), false)), held), "0/2 Init:0/1 0"},
		{"sidecar before an init", podOf(PhasePending, inits(asSidecar(up("proxy", true), true), up("b", false)), held), "1/2 Init:1/2 0"},
		{"sidecar counts", podOf(PhaseRunning, inits(asSidecar(restarted(up("proxy", true), 1, 130), true)), up("app", true)), "2/2 Running 1 (2m10s ago)"},
		{"sidecar crashes later", podOf(PhaseRunning, inits(asSidecar(waitingFor("proxy", CrashLoopBackOff), false)), up("app", true)), "1/2 Init:CrashLoopBackOff 0"},
		{"terminating", deleted(podOf(PhaseRunning, nil, up("app", true))), "1/1 Terminating 0"},
		{"terminated", deleted(podOf(PhaseSucceeded, nil, done)), "0/1 Completed 0"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			if got, want := strings.Join(Summarize(test.pod).cells(), " "), "web "+test.want+" 5m"; got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestRowsDifferByMoreThanAge(t *testing.T) {
	pod := podOf(PhaseRunning, nil, restarted(up("app", true), 1, 20))
	first := Summarize(pod)
	pod.Agent.Time = secondsAgo(-60)
	if later := Summarize(pod); later == first || later.Differs(first) {
		t.Errorf("%+v should be only older than %+v", later, first)
	}
	pod.Status.ContainerStatuses[0].RestartCount++
	if !Summarize(pod).Differs(first) {
		t.Error("a restart made no difference")
	}
}
