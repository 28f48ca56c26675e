package handlers

import (
	"context"
	"crypto/tls"
	"net"
	"strings"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"

	"github.com/probe-agent/probe-agent/internal/poll"
)

// grpcChannel is a grpc-go client that runs on the sockets it is offered. Making one is a quarter
// of an attempt's cost, so it may serve one connection after another.
type grpcChannel struct {
	client       *grpc.ClientConn
	dialer       dialer
	stopWatching func() bool

	// mu guards the rest, since grpc-go asks for sockets on a goroutine of its own.
	mu sync.Mutex
	// socket is the latest, and taken is how many grpc-go has asked for since the offer.
	socket    net.Conn
	taken     int
	redialErr error
}

// newGRPCChannel makes a channel that closes with lifetime, if not before.
func newGRPCChannel(lifetime context.Context, d dialer, security credentials.TransportCredentials, userAgent string) (*grpcChannel, error) {
	c := &grpcChannel{dialer: d}
	var err error
	c.client, err = grpc.NewClient("passthrough:///"+strings.ReplaceAll(d.address, "%", "%25"),
		grpc.WithTransportCredentials(security),
		grpc.WithContextDialer(c.take),
		grpc.WithUserAgent(userAgent),
		grpc.WithDisableServiceConfig(), grpc.WithIdleTimeout(0),
		grpc.WithMaxHeaderListSize(headerLimit),
		// One small message goes each way: no large buffers, and no pings to size the window.
		grpc.WithReadBufferSize(1<<10), grpc.WithWriteBufferSize(1<<10), grpc.WithStaticStreamWindowSize(64<<10-1),
	)
	if err != nil {
		return nil, err
	}
	c.stopWatching = context.AfterFunc(lifetime, func() { c.client.Close() })
	return c, nil
}

// offer hands the channel the socket for its next call.
func (c *grpcChannel) offer(socket net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.socket, c.taken = socket, 0
}

// take gives grpc-go the offered socket, and a new one each time that it tries again.
func (c *grpcChannel) take(ctx context.Context, _ string) (net.Conn, error) {
	c.mu.Lock()
	c.taken++
	socket, again := c.socket, c.taken > 1
	c.mu.Unlock()
	if again {
		var err error
		socket, err = c.dialer.dial(ctx, poll.WeSpeakFirst)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.redialErr = err; err != nil {
			return nil, err
		}
		c.socket = socket
	}
	return &rationedConn{Conn: socket, left: frameRation}, nil
}

// hangUp closes the latest socket, and says how the attempt's dialling went.
func (c *grpcChannel) hangUp() (taken int, redialErr error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.socket.Close()
	return c.taken, c.redialErr
}

// awaitIdle reports whether grpc-go has noticed the hang-up, and so would ask for the next socket.
// The state lags: a call can be over while the channel still reads as connecting.
func (c *grpcChannel) awaitIdle(ctx context.Context) bool {
	state := c.client.GetState()
	for (state == connectivity.Connecting || state == connectivity.Ready) && c.client.WaitForStateChange(ctx, state) {
		state = c.client.GetState()
	}
	return state == connectivity.Idle
}

// close comes after hangUp: with an open socket, grpc-go would wait seconds on a peer that does not read.
func (c *grpcChannel) close() {
	c.stopWatching()
	c.client.Close()
}

// witnessedTLS lets a witness see the handshakes that fail, too.
type witnessedTLS struct {
	credentials.TransportCredentials
	witness *tlsWitness
}

func newWitnessedTLS(config *tls.Config, witness *tlsWitness) witnessedTLS {
	return witnessedTLS{credentials.NewTLS(witness.watch(config)), witness}
}

func (w witnessedTLS) ClientHandshake(ctx context.Context, authority string, socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	secured, info, err := w.TransportCredentials.ClientHandshake(ctx, authority, socket)
	w.witness.failed(err)
	return secured, info, err
}
