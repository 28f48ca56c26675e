package handlers

import (
	"context"

	"github.com/probe-agent/probe-agent/internal/poll"
)

type tcpProbe struct{ dialer dialer }

func (p tcpProbe) attempt(ctx context.Context) Outcome {
	c, err := p.dialer.dial(ctx, poll.NobodySpeaks)
	if err != nil {
		return networkOutcome(err, err.Error())
	}
	c.Close()
	return success()
}
