//go:build !linux

package poll

import (
	"context"
	"errors"
	"net"
	"net/netip"
)

// Poller is always nil outside Linux.
type Poller struct{}

// New returns the nil Poller.
func New() (*Poller, error) { return nil, nil }

// Close does nothing.
func (*Poller) Close() {}

func (*Poller) set(*alarm) {}

func (*Poller) unset(*alarm) {}

func (*Poller) dial(context.Context, netip.AddrPort) (net.Conn, error) {
	return nil, errors.ErrUnsupported
}
