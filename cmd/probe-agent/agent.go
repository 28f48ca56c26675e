package main

import (
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/probe-agent/probe-agent/internal/agent"
	"github.com/probe-agent/probe-agent/internal/pod"
)

const defaultAddress = "127.0.0.1:9911"

type logFlags struct{ level, format *choice }

func (f *logFlags) register(flags *pflag.FlagSet) {
	f.level, f.format = newChoice("info", "debug", "warn", "error"), newChoice("console", "json")
	flags.Var(f.level, "log.level", "least severe level to log")
	flags.Var(f.format, "log.format", "format of the log")
}

func (f *logFlags) options() agent.LogOptions {
	return agent.LogOptions{Level: f.level.value, Format: f.format.value}
}

// addAgentFlags adds what run, monitor and up all take.
func addAgentFlags(cmd *cobra.Command, o *agent.Options) {
	flags := cmd.Flags()
	o.Version = agentVersion()
	flags.StringVar(&o.Ports.WebAddress, "web.listen-address", defaultAddress, "`address` to serve HTTP on, or empty for none")
	flags.StringVar(&o.Ports.WebConfigFile, "web.config.file", "", "exporter-toolkit `file` that turns on TLS and basic auth")
	flags.StringVar(&o.Ports.GRPCAddress, "grpc.listen-address", "", "`address` to serve grpc.health.v1 on")
	flags.StringVar(&o.TokenFile, "token-file", "", "`file` with the token that writes, such as pause, need")
	flags.BoolVar(&o.ReportOnly, "report-only", false, "run and report the probes, but kill nothing")
}

func addBackoffFlags(cmd *cobra.Command, backoff *pod.Backoff) {
	cmd.Flags().DurationVar(&backoff.Initial, "backoff.initial", 10*time.Second, "first delay between restarts")
	cmd.Flags().DurationVar(&backoff.Max, "backoff.max", 5*time.Minute, "longest delay between restarts")
}
