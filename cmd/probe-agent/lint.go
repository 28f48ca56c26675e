package main

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/probe-agent/probe-agent/internal/lint"
)

func newLintCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lint",
		Short: "Find dangerous or useless probe settings",
		Long: `Find dangerous or useless probe and life-cycle settings in every workload of the input.
It exits 1 on a finding at or above --fail-on.

A workload silences rules with the annotation probe-agent/lint-disable: RULE,RULE.`,
		Example: `  probe-agent lint -f deployment.yaml --startup-time 45s
  helm template ./chart | probe-agent lint -f - -o sarif`,
		Args: noArguments,
	}
	in, format := addInputFlags(cmd), addOutputFlag(cmd, "sarif")
	var opts lint.Options
	failOn := newChoice("warning", "note", "error")
	flags := cmd.Flags()
	flags.Var(failOn, "fail-on", "least severity that makes the exit status 1")
	flags.StringSliceVar(&opts.Disabled, "disable", nil, "`rules` to leave out, separated by commas (repeatable)")
	flags.DurationVar(&opts.StartupTime, "startup-time", 0, "how long the app may take to start, to check that the probes allow it")
	listRules := flags.Bool("rules", false, "list the rules and exit")
	_ = cmd.RegisterFlagCompletionFunc("fail-on", cobra.FixedCompletions(failOn.allowed, cobra.ShellCompDirectiveNoFileComp))

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *listRules {
			return writeRules(cmd.OutOrStdout())
		}
		threshold, err := lint.ParseSeverity(failOn.value)
		if err != nil {
			return err
		}
		if err := opts.Validate(); err != nil {
			return err
		}
		pods, warnings, err := in.all()
		if err != nil {
			return err
		}
		printWarnings(cmd, warnings)
		if len(pods) == 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), "warning: the input has no workload to lint")
		}
		findings := lint.Run(pods, opts)
		if err := writeFindings(cmd.OutOrStdout(), findings, format.value); err != nil {
			return err
		}
		return failedUnless(!slices.ContainsFunc(findings, func(f lint.Finding) bool { return f.Severity >= threshold }))
	}
	return cmd
}

func writeFindings(w io.Writer, findings []lint.Finding, format string) error {
	switch format {
	case "json":
		return lint.WriteJSON(w, findings)
	case "sarif":
		return lint.WriteSARIF(w, findings, agentVersion())
	}
	out := bufio.NewWriter(w)
	if err := lint.WriteText(out, findings); err != nil {
		return err
	}
	return out.Flush()
}

func writeRules(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, rule := range lint.Rules() {
		fmt.Fprintf(table, "%s\t%s\t%s\n", rule.ID, rule.Severity, rule.Summary)
	}
	return table.Flush()
}
