package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/probe-agent/probe-agent/internal/status"
)

const watchInterval = 500 * time.Millisecond

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show a running agent's pod, as kubectl get pod does",
		Long:  "Show a running agent's pod, as kubectl get pod does. The exit status is 0 if it is ready, and 1 if not.",
		Example: `  probe-agent status
  probe-agent status --describe
  probe-agent status --watch --addr 127.0.0.1:9912`,
		Args: cobra.NoArgs,
	}
	flags, format := addClientFlags(cmd), addOutputFlag(cmd)
	describe := cmd.Flags().Bool("describe", false, "say why it is not ready, and why it restarted")
	watch := cmd.Flags().BoolP("watch", "w", false, "print again at each change, until interrupted")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := flags.connect()
		if err != nil {
			return err
		}
		out, write := cmd.OutOrStdout(), status.WriteTable
		switch {
		case format.value == "json":
			write = writeJSON[*status.Document]
		case *describe:
			write = status.WriteDescription
		case *watch:
			rows := status.NewRowWriter(out)
			write = func(_ io.Writer, d *status.Document) error { return rows.WriteRow(status.Summarize(d)) }
		}
		ready, err := showStatus(cmd.Context(), c, *watch, func(d *status.Document) error { return write(out, d) })
		if err != nil {
			return failed(err)
		}
		return failedUnless(ready)
	}
	return cmd
}

// showStatus reports whether the pod was ready when last seen.
func showStatus(ctx context.Context, c *client, watch bool, write func(*status.Document) error) (ready bool, err error) {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM)
	defer stop()
	for shown := (status.Row{}); ; {
		d, err := c.status(ctx)
		if ctx.Err() != nil {
			return ready, nil
		}
		if err != nil {
			return false, err
		}
		if row := status.Summarize(d); row.Differs(shown) || d.Endpoint.Ready != ready {
			if err := write(d); err != nil {
				return false, err
			}
			shown, ready = row, d.Endpoint.Ready
		}
		if !watch {
			return ready, nil
		}
		select {
		case <-ctx.Done():
			return ready, nil
		case <-time.After(watchInterval):
		}
	}
}

func (c *client) status(ctx context.Context) (*status.Document, error) {
	body, err := c.call(ctx, http.MethodGet, "/status", nil)
	if err != nil {
		return nil, err
	}
	var d status.Document
	if json.Unmarshal(body, &d) != nil || d.Status.Phase == "" {
		return nil, fmt.Errorf("what answers at %s is not probe-agent (see --addr)", c.base.Host)
	}
	return &d, nil
}
