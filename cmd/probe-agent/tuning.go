package main

import (
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/probe-agent/probe-agent/internal/spec"
)

const (
	// probesPerThread is about what one thread can make at a period of a second.
	probesPerThread = 3000
	// manyProbes is where a scrape gets long enough to make probes late.
	manyProbes = 200
)

// tuneRuntime fits the Go runtime to a sidecar's work. It is done here, not by variables, so that
// children do not inherit it, and a variable that the user set wins.
// It returns what the agent's routes are to be wrapped in.
func tuneRuntime(podSpec *spec.Pod) (wrap func(http.Handler) http.Handler) {
	wrap = func(routes http.Handler) http.Handler { return routes }
	if os.Getenv("GOMAXPROCS") == "" {
		probes := 0
		for _, c := range podSpec.AllContainers() {
			probes += len(c.Probes())
		}
		// Much of an attempt's cost is waking threads, so there are no more than it takes.
		available := runtime.GOMAXPROCS(0)
		usual := min(1+probes/probesPerThread, available)
		runtime.GOMAXPROCS(usual)
		if probes >= manyProbes && usual < available {
			wrap = (&spareThread{usual: usual}).wrap
		}
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(25)
	}
	debug.FreeOSMemory() // what parsing the input took
	unmapStartupPages()
	return wrap
}

// spareThread gives the runtime one more thread while an answer about every probe is being worked out.
type spareThread struct {
	usual int
	mu    sync.Mutex
	users int
}

func (s *spareThread) wrap(routes http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/metrics" || r.URL.Path == "/status" {
			s.addUsers(1)
			defer s.addUsers(-1)
		}
		routes.ServeHTTP(w, r)
	})
}

func (s *spareThread) addUsers(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.users += n
	runtime.GOMAXPROCS(s.usual + min(s.users, 1))
}
