package client

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/probe-agent/probe-agent/internal/server"
	"github.com/probe-agent/probe-agent/internal/status"
)

// Query says what to ask of /status. The zero value asks for everything.
type Query struct {
	// Pod names one of up's pods.
	Pod string
	// Brief leaves out probes, events and restarts.
	Brief bool
}

// Snapshot is an agent's status: an Overview from up, and otherwise a Pod.
type Snapshot struct {
	Pod      *status.Document
	Overview *status.Overview
	// OutputWithheld says that the apps' output was left out for want of the token.
	OutputWithheld bool
}

// Status asks for the agent's status.
func (c *Client) Status(ctx context.Context, q Query) (Snapshot, error) {
	query := url.Values{}
	if q.Pod != "" {
		query.Set("pod", q.Pod)
	}
	if q.Brief {
		query.Set("brief", "")
	}
	body, header, err := c.call(ctx, http.MethodGet, "/status", query)
	if err != nil {
		return Snapshot{}, err
	}
	access := server.OutputAccess(header.Get(server.OutputHeader))
	if access == server.OutputWrongToken {
		return Snapshot{}, errors.New("the agent does not accept the token in --token-file")
	}
	s, ok := decodeSnapshot(body)
	if !ok {
		return Snapshot{}, fmt.Errorf("what answers at %s is not probe-agent (see --addr)", c.base.Host)
	}
	s.OutputWithheld = access == server.OutputNeedsToken || access == server.OutputOff
	return s, nil
}

func decodeSnapshot(body []byte) (s Snapshot, ok bool) {
	var d status.Document
	if json.Unmarshal(body, &d) != nil {
		return s, false
	}
	if d.Agent.Mode != status.ModeUp {
		return Snapshot{Pod: &d}, d.Status.Phase != ""
	}
	var overview status.Overview
	ok = json.Unmarshal(body, &overview) == nil && !slices.Contains(overview.Pods, nil)
	return Snapshot{Overview: &overview}, ok
}
