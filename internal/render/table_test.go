package render

import (
	"strings"
	"testing"

	"github.com/probe-agent/probe-agent/internal/status"
)

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if want = strings.TrimPrefix(want, "\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestWriteTable(t *testing.T) {
	var out strings.Builder
	if err := WriteTable(&out, podOf(status.PhaseRunning, nil, restarted(up("app", true), 3, 20))); err != nil {
		t.Fatal(err)
	}
	wantText(t, out.String(), `
NAME   READY   STATUS    RESTARTS      AGE
web    1/1     Running   3 (20s ago)   5m
`)
}

func TestWatchedRowsStayAligned(t *testing.T) {
	var out strings.Builder
	table := NewRowWriter(&out)
	for _, c := range []status.ContainerStatus{up("app", true), restarted(waitingFor("app", status.CrashLoopBackOff), 12, 130)} {
		if err := table.WriteRow(Summarize(podOf(status.PhaseRunning, nil, c))); err != nil {
			t.Fatal(err)
		}
	}
	wantText(t, out.String(), `
NAME   READY   STATUS                  RESTARTS          AGE
web    1/1     Running                 0                 5m
web    0/1     CrashLoopBackOff        12 (2m10s ago)    5m
`)
}
