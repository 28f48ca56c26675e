package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// choice is a flag that takes one of a few words. The first is the default.
type choice struct {
	value   string
	allowed []string
}

func newChoice(allowed ...string) *choice { return &choice{value: allowed[0], allowed: allowed} }

func (c *choice) String() string { return c.value }

func (c *choice) Type() string { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return fmt.Errorf("must be one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = value
	return nil
}

// complete has shells offer the words for a flag.
func (c *choice) complete(cmd *cobra.Command, flag string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(c.allowed, cobra.ShellCompDirectiveNoFileComp)) // fails only for an unknown flag
}

// addOutputFlag adds -o, which takes text, json and any further formats.
func addOutputFlag(cmd *cobra.Command, further ...string) *choice {
	format := newChoice(append([]string{"text", "json"}, further...)...)
	cmd.Flags().VarP(format, "output", "o", "output format")
	format.complete(cmd, "output")
	return format
}
