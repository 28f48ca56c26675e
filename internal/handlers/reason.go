package handlers

import "github.com/probe-agent/probe-agent/internal/status"

// NetworkReason classifies an error from a connection as a probe's failure would be.
func NetworkReason(err error) status.Reason { return networkReason(err) }
