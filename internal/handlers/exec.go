package handlers

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/probe-agent/probe-agent/internal/process"
	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

type execProbe struct {
	env     Environment
	command process.Command
	// written is the command unexpanded, which is safe to show.
	written string
	timeout time.Duration
}

func newExecProbe(env Environment, c *spec.Container, p *spec.Probe) *execProbe {
	return &execProbe{
		env:     env,
		command: process.Expand(p.Exec.Command, c.Env),
		written: strings.Join(p.Exec.Command, " "),
		timeout: p.Timeout,
	}
}

func (p *execProbe) attempt(ctx context.Context) Outcome {
	output, err := p.env.Run(ctx, p.command, nil, outputLimit)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return failure(status.ReasonTimeout, fmt.Sprintf("command timed out: %q timed out after %s", p.written, p.timeout))
	case err != nil:
		return unknown(err.Error())
	case output.ExitCode == 0:
		return success()
	case strings.TrimSpace(output.Text) == "":
		return failure(status.ReasonExitCode, fmt.Sprintf("command exited with status %d and no output", output.ExitCode))
	default:
		return failure(status.ReasonExitCode, p.env.Secrets.Hide(output.Text))
	}
}
