package client

import (
	"context"
	"errors"
	"time"
)

const (
	pollInterval = 250 * time.Millisecond
	// restFactor keeps a watch of a very large status from taking much of the agent's time.
	restFactor = 4
)

// Watch passes on the status again and again, until see returns false or an error. It returns nil when ctx ends.
func (c *Client) Watch(ctx context.Context, q Query, see func(Snapshot) (more bool, err error)) error {
	for {
		began := time.Now()
		s, err := c.Status(ctx, q)
		took := time.Since(began)
		if ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
		if more, err := see(s); !more || err != nil {
			return err
		}
		if !rest(ctx, took) {
			return nil
		}
	}
}

// Await is Watch for an agent that may not be listening yet, or may be restarted meanwhile.
// If ctx ends while the agent is out of reach, the error says why.
func (c *Client) Await(ctx context.Context, q Query, see func(Snapshot) (more bool, err error)) error {
	var unreachable error
	for {
		err := c.Watch(ctx, q, func(s Snapshot) (bool, error) {
			unreachable = nil
			return see(s)
		})
		if err == nil {
			return unreachable
		}
		if unreachable = err; !errors.As(err, new(unreachableError)) || !rest(ctx, 0) {
			return err
		}
	}
}

// rest waits between two requests, and reports whether ctx outlasted that.
func rest(ctx context.Context, took time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(min(max(pollInterval, restFactor*took), 2*time.Second)):
		return true
	}
}
