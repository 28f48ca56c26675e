package e2e

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

// knobServer is a target whose paths answer as a test sets them, and 200 until then.
type knobServer struct {
	t    *testing.T
	url  string
	port int

	mu          sync.Mutex
	codes, hits map[string]int
}

func newKnobServer(t *testing.T) *knobServer {
	t.Helper()
	k := &knobServer{t: t, codes: map[string]int{}, hits: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.hits[r.URL.Path]++
		w.WriteHeader(cmp.Or(k.codes[r.URL.Path], http.StatusOK))
	}))
	t.Cleanup(server.Close)
	k.url, k.port = server.URL, server.Listener.Addr().(*net.TCPAddr).Port
	return k
}

func (k *knobServer) set(path string, code int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.codes[path] = code
}

func (k *knobServer) count(path string) int {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.hits[path]
}

// awaitMore waits for n further attempts, which is how a test lets time pass for a probe.
func (k *knobServer) awaitMore(path string, n int) {
	k.t.Helper()
	want := k.count(path) + n
	eventually(k.t, fmt.Sprintf("%d more requests for %s", n, path), func() bool { return k.count(path) >= want })
}

// probe is a quick probe of a path, in YAML, that a busy machine does not time out.
func (k *knobServer) probe(path string, failureThreshold int) string {
	return fmt.Sprintf("{httpGet: {port: %d, path: %s}, period: 20ms, timeout: 20s, failureThreshold: %d}", k.port, path, failureThreshold)
}
