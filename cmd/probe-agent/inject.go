package main

import "github.com/spf13/cobra"

func newInjectCommand() *cobra.Command {
	return &cobra.Command{Use: "inject", Short: "Add the agent to workloads as a sidecar", Example: "  probe-agent inject -f deployment.yaml"}
}
