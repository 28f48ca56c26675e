package pod

import (
	"context"
	"syscall"
	"time"

	"github.com/probe-agent/probe-agent/internal/handlers"
	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

// Runtime is what stands behind the containers. It is all that tells one mode from another.
type Runtime interface {
	Mode() status.Mode
	// Start gives a container its next process, by starting one or by finding one.
	Start(*spec.Container) (Process, error)
}

// Process is one run of a container.
type Process interface {
	// PID is 0 and StartedAt is zero for a process that is only taken to be there.
	PID() int
	StartedAt() time.Time
	Done() <-chan struct{}
	// Exit is valid after Done.
	Exit() Exit
	Signal(syscall.Signal) error
	Kill() error
	// Release ends the pod's interest in the process, and what the process left behind.
	Release() error

	Probe(*spec.Container, *spec.Probe) handlers.Handler
	Hook(ctx context.Context, hook *spec.Hook, extraEnv ...spec.EnvVar) handlers.HookResult
}

// Exit is how a process ended.
type Exit struct {
	Code int
	// Interrupted is set when the user ended it with Ctrl-C.
	Interrupted bool
}
