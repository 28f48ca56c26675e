package pod

import "github.com/probe-agent/probe-agent/internal/status"

// Supervising is the life cycle of containers whose processes Start starts.
type Supervising struct{}

// Mode implements Lifecycle.
func (Supervising) Mode() status.Mode { return status.ModeRun }

// Following is the life cycle of one container whose processes Start finds.
type Following struct{}

// Mode implements Lifecycle.
func (Following) Mode() status.Mode { return status.ModeAttached }

// Assuming is the life cycle of containers that are taken to be running.
type Assuming struct{}

// Mode implements Lifecycle.
func (Assuming) Mode() status.Mode { return status.ModeMonitor }
