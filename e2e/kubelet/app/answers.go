package main

import (
	"flag"
	"log"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

// answers serves /startup, /live, /ready and /hook. It goes by the count of requests, not by the
// clock, so that a slow machine changes no verdict.
type answers struct {
	// scripts has a letter for each request to a path, and the last one repeats.
	scripts map[string]*string

	mu       sync.Mutex
	requests map[string]int
}

func newAnswers(flags *flag.FlagSet) *answers {
	a := &answers{scripts: map[string]*string{}, requests: map[string]int{}}
	for _, path := range []string{"startup", "live", "ready", "hook"} {
		a.scripts[path] = flags.String(path, "S", "S succeeds, F fails, H hangs, R redirects to another host, X fails and crashes")
	}
	return a
}

func (a *answers) serve() {
	mux := http.NewServeMux()
	for path := range a.scripts {
		mux.HandleFunc("/"+path, func(w http.ResponseWriter, r *http.Request) { a.answer(w, r, path) })
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Getenv("PORT"), mux))
}

func (a *answers) answer(w http.ResponseWriter, r *http.Request, path string) {
	if path == "hook" {
		note("hook")
	}
	switch a.next(path) {
	case 'F':
		w.WriteHeader(http.StatusInternalServerError)
	case 'H':
		<-r.Context().Done()
	case 'R':
		w.Header().Set("Location", "http://127.0.0.2/")
		w.WriteHeader(http.StatusFound)
	case 'X':
		w.WriteHeader(http.StatusInternalServerError)
		time.AfterFunc(time.Second, func() { exit(1) })
	}
}

func (a *answers) next(path string) byte {
	a.mu.Lock()
	defer a.mu.Unlock()
	script := *a.scripts[path]
	a.requests[path]++
	return script[min(a.requests[path], len(script))-1]
}

func (a *answers) asked() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return strings.Join(slices.Sorted(maps.Keys(a.requests)), " and ")
}
