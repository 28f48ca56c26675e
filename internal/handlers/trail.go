package handlers

import (
	"errors"
	"net"
	"sync"
)

// stage is how far a network attempt has come.
type stage int

const (
	connecting stage = iota
	connected
	shakingHands
	secured
	requestSent
	answerBegun
	headersRead
)

// sighting is what a connection has shown so far. It takes no call and no allocation to keep.
type sighting struct {
	dialer dialer
	// remote is the address that the host name led to.
	remote net.Addr
	stage  stage
	// err is why the dial or the TLS handshake failed.
	err             error
	hungUp, overTLS bool
	// opening is the first bytes from the peer, and openingLength how many there are.
	opening       [48]byte
	openingLength int
}

func (s *sighting) greeting() string { return string(s.opening[:s.openingLength]) }

// trail keeps the sighting of one attempt. HTTP/2 and gRPC use the connection from goroutines of their own.
type trail struct {
	mu sync.Mutex
	sighting
}

func (t *trail) note(change func(*sighting)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.sighting)
}

func (t *trail) seen() (copied sighting) {
	t.note(func(s *sighting) { copied = *s })
	return copied
}

func (t *trail) reached(next stage) { t.note(func(s *sighting) { s.stage = next }) }

func (t *trail) dialled(d dialer, c net.Conn, err error) {
	t.note(func(s *sighting) {
		if s.dialer = d; err == nil {
			s.stage, s.remote = connected, c.RemoteAddr()
		} else if failed, ok := errors.AsType[*net.OpError](err); ok {
			s.stage, s.remote, s.err = connecting, failed.Addr, err
		}
	})
}

func (t *trail) beganHandshake() {
	t.note(func(s *sighting) { s.stage, s.overTLS = shakingHands, true })
}

func (t *trail) shookHands(err error) {
	t.note(func(s *sighting) {
		if s.err = err; err == nil {
			s.stage = secured
		}
	})
}

func (t *trail) heard(data []byte) {
	t.note(func(s *sighting) { s.openingLength += copy(s.opening[s.openingLength:], data) })
}
