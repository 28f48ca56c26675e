package handlers

import (
	"context"
	"crypto/tls"
	"net"
	"strings"
	"sync/atomic"

	"google.golang.org/grpc"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/credentials"

	"github.com/probe-agent/probe-agent/internal/poll"
)

// grpcChannel is a grpc-go client that runs on the sockets it is offered. Making one is a quarter
// of an attempt's cost, so it may serve one connection after another.
type grpcChannel struct {
	client       *grpc.ClientConn
	offered      chan politeConn
	dialledAgain atomic.Bool
	stopWatching func() bool
}

// newGRPCChannel makes a channel that closes with lifetime, if not before.
func newGRPCChannel(lifetime context.Context, d dialer, security credentials.TransportCredentials, userAgent string) (*grpcChannel, error) {
	c := &grpcChannel{offered: make(chan politeConn, 1)}
	var err error
	c.client, err = grpc.NewClient("passthrough:///"+strings.ReplaceAll(d.address, "%", "%25"),
		grpc.WithTransportCredentials(security),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			select {
			case socket := <-c.offered:
				return socket, nil
			default:
				c.dialledAgain.Store(true)
				return d.dial(ctx, poll.WeSpeakFirst)
			}
		}),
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

// offer gives the channel the socket for its next call. The caller still closes the socket.
func (c *grpcChannel) offer(socket politeConn) { c.offered <- socket }

// disconnect closes the socket of a call that went well, and reports whether the channel is as good as new.
func (c *grpcChannel) disconnect(ctx context.Context, socket politeConn) bool {
	socket.Close()
	return !c.dialledAgain.Load() && len(c.offered) == 0 && c.client.WaitForStateChange(ctx, connectivity.Ready)
}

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
