package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"time"

	"github.com/probe-agent/probe-agent/internal/pod"
)

// TokenHeader carries the token that a write needs.
const TokenHeader = "X-Probe-Agent-Token"

// TokenSource gives the current token. It is nil where there is none.
type TokenSource func() (string, error)

func (source TokenSource) guard(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if source == nil {
			reply(w, http.StatusForbidden, "writes are off; start the agent with --token-file")
			return
		}
		token, err := source()
		// Hashing first hides the token's length too.
		want, got := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(r.Header.Get(TokenHeader)))
		switch {
		case err != nil || token == "":
			reply(w, http.StatusForbidden, "writes are off, since the agent's token file is empty or unreadable")
		case subtle.ConstantTimeCompare(want[:], got[:]) != 1:
			reply(w, http.StatusForbidden, "the header "+TokenHeader+" is missing or wrong")
		default:
			next.ServeHTTP(w, r)
		}
	}
}

func demandPost(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Allow", http.MethodPost)
	reply(w, http.StatusMethodNotAllowed, "this path takes POST")
}

func servePause(p *pod.Pod) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		length, err := time.ParseDuration(r.URL.Query().Get("for"))
		if err != nil || length <= 0 {
			reply(w, http.StatusBadRequest, "for must be a positive duration, as in /pause?for=10m")
			return
		}
		p.Pause(length)
		reply(w, http.StatusOK, "paused for "+length.String())
	}
}

func serveResume(p *pod.Pod) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		p.Resume()
		reply(w, http.StatusOK, "resumed")
	}
}

func serveGate(p *pod.Pod) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		name, value := r.PathValue("type"), r.URL.Query().Get("status")
		open := value == "true" || value == "True"
		if !open && value != "false" && value != "False" {
			reply(w, http.StatusBadRequest, "status must be true or false")
			return
		}
		if err := p.SetGate(name, open); err != nil {
			reply(w, http.StatusNotFound, err.Error())
			return
		}
		reply(w, http.StatusOK, fmt.Sprintf("%s is %t", name, open))
	}
}
