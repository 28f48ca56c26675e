package main

import "github.com/spf13/cobra"

func newDrillCommand(*logFlags) *cobra.Command {
	return &cobra.Command{Use: "drill", Short: "Put a pod through its life cycle under load", Example: "  probe-agent drill -f deployment.yaml"}
}
