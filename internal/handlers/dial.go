package handlers

import (
	"context"
	"errors"
	"net"

	"github.com/probe-agent/probe-agent/internal/poll"
)

// dialer opens connections to one address.
type dialer struct {
	poller  *poll.Poller
	address string
}

func (d dialer) dial(ctx context.Context, speaker poll.Speaker) (politeConn, error) {
	c, err := d.poller.Dial(ctx, d.address, speaker)
	return politeConn{c}, err
}

// politeConn closes with a FIN even if the peer's data lies unread. A plain close would then send
// only a reset, and resets fill an app's log.
type politeConn struct{ poll.Conn }

func (c politeConn) Close() error {
	_ = c.CloseWrite() // the peer may be gone already
	return c.Conn.Close()
}

// frameRation is ample for an HTTP/2 or gRPC answer with the largest headers that we take.
const frameRation = 2 * headerLimit

var errRationSpent = errors.New("the server sends without end")

// rationedConn keeps a peer from making a library read without end: headers, or frames that it ignores.
type rationedConn struct {
	net.Conn
	left int
}

func (c *rationedConn) Read(p []byte) (int, error) {
	if c.left <= 0 {
		return 0, errRationSpent
	}
	n, err := c.Conn.Read(p)
	c.left -= n
	return n, err
}
