package main

import "github.com/spf13/cobra"

func newUpCommand(*logFlags) *cobra.Command {
	return &cobra.Command{Use: "up", Short: "Run every workload on this machine, with Services and rollouts", Example: "  probe-agent up -f app/"}
}
