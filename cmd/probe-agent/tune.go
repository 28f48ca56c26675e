package main

import "github.com/spf13/cobra"

func newTuneCommand(*logFlags) *cobra.Command {
	return &cobra.Command{Use: "tune", Short: "Measure an app, and propose its probes", Example: "  probe-agent tune -f deployment.yaml"}
}
