package server

import (
	"net/http"
	"sync"
	"time"
)

// inTurn lets as many requests through as there are slots. The others wait, or leave with their clients.
func inTurn(slots chan struct{}, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case slots <- struct{}{}:
			defer func() { <-slots }()
			next.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}
}

// longestRest keeps an answer that the agent was frozen over from holding up the next.
const longestRest = 250 * time.Millisecond

// paced has costly answers worked out one at a time, each followed by a rest as long as it took, so
// that no number of clients takes the processor from the probes. Sending an answer is not part of
// its turn, or a slow client would hold up the others.
func paced(turn chan struct{}, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case turn <- struct{}{}:
		case <-r.Context().Done():
			return
		}
		began := time.Now()
		endTurn := sync.OnceFunc(func() { time.AfterFunc(min(time.Since(began), longestRest), func() { <-turn }) })
		defer endTurn()
		next.ServeHTTP(turnWriter{w, endTurn}, r)
	}
}

type turnWriter struct {
	http.ResponseWriter
	endTurn func()
}

func (w turnWriter) Write(p []byte) (int, error) {
	w.endTurn()
	return w.ResponseWriter.Write(p)
}
