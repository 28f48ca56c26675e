package handlers

import "context"

type tcpProbe struct{ dialer dialer }

func (p tcpProbe) attempt(ctx context.Context) Outcome {
	c, err := p.dialer.dial(ctx)
	if err != nil {
		return networkOutcome(err, err.Error())
	}
	politeConn{c}.Close()
	return success()
}
