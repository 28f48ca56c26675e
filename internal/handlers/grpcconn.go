package handlers

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"

	"google.golang.org/grpc/credentials"
)

// grpcSockets hands grpc-go the socket that an attempt has dialled, and a new one each time it tries again.
type grpcSockets struct {
	dialer dialer
	trail  *trail

	// mu guards the rest, since grpc-go asks on a goroutine of its own.
	mu        sync.Mutex
	latest    connection
	taken     bool
	redialErr error
}

func (s *grpcSockets) take(ctx context.Context, _ string) (net.Conn, error) {
	s.mu.Lock()
	socket, again := s.latest, s.taken
	s.taken = true
	s.mu.Unlock()
	if again {
		var err error
		socket, err = s.dialer.dial(ctx, s.trail)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.redialErr = err; err != nil {
			return nil, err
		}
		s.latest = socket
	}
	return &rationedConn{Conn: socket, left: frameRation}, nil
}

// hangUp closes the latest socket, and says how dialling again went. It comes before the client's Close,
// which would wait seconds on a peer that does not read.
func (s *grpcSockets) hangUp() (redialErr error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest.Close()
	return s.redialErr
}

var errNoHTTP2 = errors.New("the server does not offer HTTP/2")

// witnessedTLS keeps the errors of handshakes, which grpc-go passes on only as text.
type witnessedTLS struct {
	credentials.TransportCredentials
	witness *tlsWitness
	trail   *trail
}

func newWitnessedTLS(config *tls.Config, witness *tlsWitness, t *trail) witnessedTLS {
	return witnessedTLS{credentials.NewTLS(witness.watch(config)), witness, t}
}

func (w witnessedTLS) ClientHandshake(ctx context.Context, authority string, socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	w.trail.beganHandshake()
	secured, info, err := w.TransportCredentials.ClientHandshake(ctx, authority, socket)
	w.witness.failed(err)
	if err != nil && w.witness.agreedOnNoProtocol() {
		w.trail.shookHands(errors.Join(err, errNoHTTP2))
	} else if ctx.Err() == nil {
		w.trail.shookHands(err)
	}
	return secured, info, err
}
