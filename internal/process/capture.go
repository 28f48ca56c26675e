package process

import (
	"context"
	"time"
)

const (
	// drainTime is how long a command's pipes are awaited after it ends. They close at once unless a
	// descendant that left the process group holds them.
	drainTime = 100 * time.Millisecond
	// deathTime is how long a killed process is awaited. One stuck in the kernel is reaped later.
	deathTime = 2 * time.Second
)

// Output is what a command left behind.
type Output struct {
	// Text is standard output, then standard error, each cut at the limit.
	Text     string
	ExitCode int
}

// Capture runs a command to its end. When ctx ends first, it kills the command's process group and
// returns ctx's error, with the output so far.
func (r *Reaper) Capture(ctx context.Context, cmd Command, limit int) (Output, error) {
	stdout, err := newCollector(limit)
	if err != nil {
		return Output{}, cmd.failed(err)
	}
	stderr, err := newCollector(limit)
	if err != nil {
		stdout.writer.Close()
		return Output{}, cmd.failed(err)
	}
	cmd.Stdout, cmd.Stderr = stdout.writer, stderr.writer
	child, err := r.Start(cmd)
	stdout.writer.Close()
	stderr.writer.Close()
	if err != nil {
		return Output{}, err
	}

	var output Output
	if err = child.await(ctx); err == nil {
		output.ExitCode = child.ExitCode()
	}
	drained, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTime)
	defer cancel()
	output.Text = stdout.text(drained, cmd.KeepGroup) + stderr.text(drained, cmd.KeepGroup)
	return output, err
}

func (c *Child) await(ctx context.Context) error {
	select {
	case <-c.done:
		return nil
	case <-ctx.Done():
	}
	// It may have ended in time, while the agent was kept from noticing.
	if c.reaper.reap(); c.ended() {
		return nil
	}
	_ = c.Kill() // a child that made itself unkillable is left to end by itself
	select {
	case <-c.done:
	case <-time.After(deathTime):
	}
	return ctx.Err()
}
