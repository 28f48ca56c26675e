package handlers

import (
	"context"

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
