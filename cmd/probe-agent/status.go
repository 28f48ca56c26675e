package main

import (
	"io"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/probe-agent/probe-agent/internal/client"
	"github.com/probe-agent/probe-agent/internal/render"
	"github.com/probe-agent/probe-agent/internal/status"
)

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
	options, format := addClientFlags(cmd), addOutputFlag(cmd)
	describe := cmd.Flags().Bool("describe", false, "say why it is not ready, and why it restarted")
	watch := cmd.Flags().BoolP("watch", "w", false, "print again at each change, until interrupted")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := client.New(*options)
		if err != nil {
			return err
		}
		out, write := cmd.OutOrStdout(), render.WriteTable
		switch {
		case format.value == "json":
			write = writeJSON[*status.Document]
		case *describe:
			write = render.WriteDescription
		case *watch:
			rows := render.NewRowWriter(out)
			write = func(_ io.Writer, d *status.Document) error { return rows.WriteRow(render.Summarize(d)) }
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
		defer stop()
		shown, ready := render.Row{}, false
		err = c.Watch(ctx, client.Query{}, func(s client.Snapshot) (bool, error) {
			if row := render.Summarize(s.Pod); row.Differs(shown) || s.Pod.Endpoint.Ready != ready {
				shown, ready = row, s.Pod.Endpoint.Ready
				return *watch, write(out, s.Pod)
			}
			return *watch, nil
		})
		if err != nil {
			return failed(err)
		}
		return failedUnless(ready)
	}
	return cmd
}
