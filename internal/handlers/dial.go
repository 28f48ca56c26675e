package handlers

import (
	"context"
	"net"
)

// conn is a TCP connection that can send its FIN ahead of closing.
type conn interface {
	net.Conn
	CloseWrite() error
}

// dialer opens connections to one address. It knows nothing of proxies.
type dialer struct{ address string }

func newDialer(address string) dialer { return dialer{address: address} }

func (d dialer) dial(ctx context.Context) (conn, error) {
	c, err := (&net.Dialer{KeepAlive: -1}).DialContext(ctx, "tcp", d.address)
	if err != nil {
		return nil, err
	}
	return c.(conn), nil
}

// politeConn closes with a FIN even if the peer's data lies unread. A plain close would then send
// only a reset, and resets fill an app's log.
type politeConn struct{ conn }

func (c politeConn) Close() error {
	_ = c.CloseWrite() // the peer may be gone already
	return c.conn.Close()
}
