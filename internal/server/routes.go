package server

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/probe-agent/probe-agent/internal/pod"
	"github.com/probe-agent/probe-agent/internal/safetext"
	"github.com/probe-agent/probe-agent/internal/spec"
)

// maxSnapshots bounds the copies of the pod's state that requests hold at once.
const maxSnapshots = 4

// Routes is every path that the agent serves. Without a token, writes are refused.
func Routes(p *pod.Pod, metrics http.Handler, token TokenSource) http.Handler {
	mux := http.NewServeMux()
	snapshots, turn := make(chan struct{}, maxSnapshots), make(chan struct{}, 1)
	mux.Handle("GET /metrics", inTurn(snapshots, paced(turn, metrics)))
	mux.Handle("GET /status", inTurn(snapshots, paced(turn, serveStatus(p))))
	for path, question := range map[string]spec.ProbeType{"/startupz": spec.Startup, "/livez": spec.Liveness, "/readyz": spec.Readiness} {
		mux.Handle("GET "+path, serveHealth(p, question))
		mux.Handle("GET "+path+"/{container}", serveHealth(p, question))
	}
	for path, write := range map[string]http.Handler{"/pause": servePause(p), "/resume": serveResume(p), "/gates/{type...}": serveGate(p)} {
		mux.Handle("POST "+path, token.guard(write))
		mux.HandleFunc("GET "+path, demandPost) // else the page would answer 404
	}
	mux.Handle("GET /", pageHandler())
	return mux
}

func serveStatus(p *pod.Pod) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		setHeaders(w, "application/json")
		_ = safetext.WriteJSON(w, p.Status(), "") // fails only if the client has gone
	}
}

func serveHealth(p *pod.Pod, question spec.ProbeType) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var reasons []string
		name, found := r.PathValue("container"), true
		if name == "" {
			reasons = p.Health(question)
		} else {
			reasons, found = p.ContainerHealth(question, name)
		}
		switch {
		case !found:
			reply(w, http.StatusNotFound, fmt.Sprintf("no container is named %q", name))
		case len(reasons) > 0:
			reply(w, http.StatusServiceUnavailable, strings.Join(reasons, "\n"))
		default:
			reply(w, http.StatusOK, "ok")
		}
	}
}

func reply(w http.ResponseWriter, code int, text string) {
	setHeaders(w, "text/plain; charset=utf-8")
	w.WriteHeader(code)
	fmt.Fprintln(w, text)
}

func setHeaders(w http.ResponseWriter, contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
}
