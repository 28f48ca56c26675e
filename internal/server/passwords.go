package server

import (
	"context"
	"crypto/sha256"
	"net"
	"net/http"
	"sync"
)

const (
	maxPasswordChecks = 2
	maxKnownLogins    = 64
)

// queuePasswordChecks bounds what wrong passwords cost. The toolkit checks them one at a time, slowly
// by design, and its queue keeps a request even after the client has gone. So a login waits out here,
// where it leaves with its client, unless it has been accepted before.
func queuePasswordChecks(server *http.Server) {
	logins := &knownLogins{digests: map[loginDigest]bool{}}
	accepted := server.Handler
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		logins.add(r)
		accepted.ServeHTTP(w, r)
	})
	// This is the one call between the toolkit's wrapping of the handler and the first request.
	server.BaseContext = func(net.Listener) context.Context {
		checked := server.Handler
		queued := inTurn(make(chan struct{}, maxPasswordChecks), checked)
		server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if _, _, hasLogin := r.BasicAuth(); hasLogin && !logins.has(r) {
				queued.ServeHTTP(w, r)
			} else {
				checked.ServeHTTP(w, r)
			}
		})
		return context.Background()
	}
}

type loginDigest [sha256.Size]byte

func digestLogin(r *http.Request) loginDigest {
	return sha256.Sum256([]byte(r.Header.Get("Authorization")))
}

// knownLogins only decides who skips the queue. The toolkit still checks every request.
type knownLogins struct {
	mu      sync.Mutex
	digests map[loginDigest]bool
}

func (k *knownLogins) add(r *http.Request) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.digests) == maxKnownLogins {
		clear(k.digests)
	}
	k.digests[digestLogin(r)] = true
}

func (k *knownLogins) has(r *http.Request) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.digests[digestLogin(r)]
}
