//go:build integration

package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

const deployBackendA, deployBackendB = "127.0.0.2", "127.0.0.3"

func TestDeployBehindHAProxy(t *testing.T) {
	if !deployInside(t) {
		return
	}
	a, b := deployStartBackend(t, deployBackendA), deployStartBackend(t, deployBackendB)
	haproxy := start(t, exec.Command("haproxy", "-db", "-f", deployRepoPath(t, "deploy/haproxy/haproxy.cfg")))
	deployAwaitOK(t, "http://127.0.0.1:8000/")
	want := func(when string, backends ...string) {
		t.Helper()
		got := map[string]int{}
		for range 20 {
			got[deployAskHAProxy()]++
		}
		if !slices.Equal(slices.Sorted(maps.Keys(got)), backends) {
			t.Fatalf("%s, the answers are %v; want them from %v", when, got, backends)
		}
	}
	want("with both ready", deployBackendA, deployBackendB)

	if err := os.Remove(filepath.Join(a.cmd.Dir, "ready")); err != nil {
		t.Fatal(err)
	}
	haproxy.awaitLog(`pods/a is DOWN.*code: 503`)
	want("with one not ready", deployBackendB)

	writeFile(t, a.cmd.Dir, "ready", "")
	haproxy.awaitLog(`pods/a is UP`)
	want("with both ready again", deployBackendA, deployBackendB)
	for _, backend := range []*agent{a, b} {
		if restarts := backend.metric("probe_agent_container_restarts_total"); restarts != 0 {
			t.Errorf("%s has %v restarts", backend.address, restarts)
		}
	}

	load := deployStartLoad(t)
	eventually(t, "the load to reach the backend", func() bool { return load.answers()[deployBackendA] >= 20 })
	a.signal(syscall.SIGTERM)
	a.wait()
	atExit := load.answers()[deployBackendB]
	eventually(t, "the load to go on", func() bool { return load.answers()[deployBackendB] >= atExit+50 })
	load.stop()
	if answers := load.answers(); len(answers) != 2 {
		t.Errorf("requests were lost: %v", answers)
	}
}

func deployStartBackend(t *testing.T, host string) *agent {
	t.Helper()
	cmd := agentCommand("run", "-f", deployRepoPath(t, "deploy/haproxy/pod.yaml"), "--host", host, "--web.listen-address", host+":9911")
	cmd.Dir = t.TempDir()
	cmd.Env = append(cmd.Environ(), "ADDRESS="+host)
	a := startAgentCommand(t, cmd)
	a.awaitCode("/readyz", http.StatusOK)
	return a
}

// deployAskHAProxy returns the address of the backend that answered, or what went wrong.
func deployAskHAProxy() string {
	code, body, err := fetch("http://127.0.0.1:8000/")
	if err != nil || code != http.StatusOK {
		return fmt.Sprintf("status %d, error %v", code, err)
	}
	return strings.TrimSpace(body)
}

// deployLoad is a few clients that ask HAProxy steadily until they are stopped.
type deployLoad struct {
	stop   func()
	mu     sync.Mutex
	counts map[string]int
}

func deployStartLoad(t *testing.T) *deployLoad {
	var clients sync.WaitGroup
	stopped := make(chan struct{})
	load := &deployLoad{counts: map[string]int{}, stop: sync.OnceFunc(func() { close(stopped); clients.Wait() })}
	t.Cleanup(load.stop)
	for range 4 {
		clients.Go(func() {
			for {
				select {
				case <-stopped:
					return
				case <-time.After(20 * time.Millisecond):
				}
				answer := deployAskHAProxy()
				load.mu.Lock()
				load.counts[answer]++
				load.mu.Unlock()
			}
		})
	}
	return load
}

func (l *deployLoad) answers() map[string]int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.counts)
}
