package e2e

import (
	"fmt"
	"net/http"
	"os"
	"syscall"
	"testing"
	"time"
)

// runBlockedPipe is the writing end of a pipe whose reader has gone, or never reads.
func runBlockedPipe(t *testing.T, closed bool) *os.File {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		reader.Close()
		writer.Close()
	})
	if closed {
		reader.Close()
		return writer
	}
	eventually(t, "the pipe to fill", func() bool {
		_ = writer.SetWriteDeadline(time.Now().Add(10 * time.Millisecond)) // a pipe takes one
		written, _ := writer.Write(make([]byte, 1<<20))
		return written > 0
	})
	return writer
}

func TestRunProbesAndRestartsThoughItsOutputIsBlocked(t *testing.T) {
	t.Parallel()
	const app = `{name: app, command: [sh, -c, "rm -f sick; (echo out; echo err >&2) & exec sleep 1000"],
  livenessProbe: {exec: {command: [test, "!", -e, sick]}, QUICKLY}}`
	for name, containers := range map[string]string{"lone": app, "several": app + `, {name: other, command: [sleep, "1000"]}`} {
		for _, closed := range []bool{true, false} {
			t.Run(fmt.Sprintf("%s, closed %t", name, closed), func(t *testing.T) {
				t.Parallel()
				address := fmt.Sprint("127.0.0.1:", freePort(t))
				cmd := agentCommand("run", "-f", "pod.yaml", "--web.listen-address", address, "--backoff.max", "10ms")
				cmd.Dir, cmd.Stdout, cmd.Stderr = t.TempDir(), runBlockedPipe(t, closed), runBlockedPipe(t, closed)
				writeFile(t, cmd.Dir, "pod.yaml", runManifest(t, "containers: ["+containers+"]"))
				p := runningPod{&agent{program: start(t, cmd), address: address, url: "http://" + address}, cmd.Dir}
				eventually(t, "the pod to be ready", func() bool {
					code, _, _ := fetch(p.url + "/readyz")
					return code == http.StatusOK
				})
				eventually(t, "a restart", func() bool {
					p.touch("sick") // again, in case the app's start removed it
					return len(p.status().Restarts) > 0
				})
				monitorAwaitAttempts(p.agent, `result="successful"`)
				p.signal(syscall.SIGTERM)
				p.wantExit(143)
			})
		}
	}
}
