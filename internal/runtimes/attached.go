package runtimes

import (
	"context"
	"syscall"

	"github.com/probe-agent/probe-agent/internal/handlers"
	"github.com/probe-agent/probe-agent/internal/pod"
	"github.com/probe-agent/probe-agent/internal/process"
	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

// Attached is the runtime that finds a process which something else starts and restarts.
type Attached struct {
	pod.Following
	Finder   process.Finder
	Reaper   *process.Reaper
	Handlers handlers.Environment
}

// Start implements pod.Runtime.
func (a *Attached) Start(*spec.Container) (pod.Process, error) {
	found, err := a.Finder.Find()
	if err != nil {
		return nil, err
	}
	p := attachedProcess{Attached: found, Environment: a.Handlers}
	p.Run = func(ctx context.Context, cmd process.Command, extraEnv []spec.EnvVar, limit int) (process.Output, error) {
		setting, err := found.Setting()
		if err != nil {
			return process.Output{}, err
		}
		cmd.KeepGroup = false // nothing here would end a hook's leftovers with the app
		return runIn(a.Reaper, setting)(ctx, cmd, extraEnv, limit)
	}
	return p, nil
}

type attachedProcess struct {
	*process.Attached
	handlers.Environment
}

func (p attachedProcess) Exit() pod.Exit {
	if code, known := p.ExitCode(); known {
		return pod.Exit{Code: code}
	}
	return pod.Exit{Code: status.ExitCodeUnknown}
}

func (p attachedProcess) Kill() error { return p.Signal(syscall.SIGKILL) }

func (p attachedProcess) Release() error {
	p.Close()
	return nil
}
