package main

import (
	"bufio"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/probe-agent/probe-agent/internal/safetext"
	"github.com/probe-agent/probe-agent/internal/spec"
)

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain",
		Short: "Show each probe after defaults, and what follows from its numbers",
		Example: `  probe-agent explain -f deployment.yaml
  helm template ./chart | probe-agent explain -f - -o json`,
		Args: noArguments,
	}
	in, format := addInputFlags(cmd), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		pods, warnings, err := in.all()
		if err != nil {
			return err
		}
		printWarnings(cmd, warnings)
		if format.value == "json" {
			err = writeJSON(cmd.OutOrStdout(), explanations(pods))
		} else {
			err = writeExplanations(cmd.OutOrStdout(), pods, in.host)
		}
		if err != nil {
			return failed(err)
		}
		return nil
	}
	return cmd
}

type explanation struct {
	Workload            string           `json:"workload"`
	Container           string           `json:"container"`
	Type                spec.ProbeType   `json:"type"`
	Handler             spec.HandlerKind `json:"handler"`
	Port                *int             `json:"port"`
	InitialDelaySeconds float64          `json:"initialDelaySeconds"`
	PeriodSeconds       float64          `json:"periodSeconds"`
	TimeoutSeconds      float64          `json:"timeoutSeconds"`
	SuccessThreshold    int              `json:"successThreshold"`
	FailureThreshold    int              `json:"failureThreshold"`
}

func explanations(pods []*spec.Pod) []explanation {
	list := []explanation{}
	for _, pod := range pods {
		for _, c := range pod.AllContainers() {
			for _, p := range c.Probes() {
				e := explanation{
					Workload: pod.Workload(), Container: c.Name, Type: p.Type, Handler: p.Kind(),
					InitialDelaySeconds: p.InitialDelay.Seconds(), PeriodSeconds: p.Period.Seconds(), TimeoutSeconds: p.Timeout.Seconds(),
					SuccessThreshold: p.SuccessThreshold, FailureThreshold: p.FailureThreshold,
				}
				if endpoint := p.Endpoint(); endpoint != nil && endpoint.Port != 0 {
					e.Port = &endpoint.Port
				}
				list = append(list, e)
			}
		}
	}
	return list
}

func writeExplanations(out io.Writer, pods []*spec.Pod, host string) error {
	w, separator := bufio.NewWriter(out), ""
	for _, pod := range pods {
		for _, c := range pod.AllContainers() {
			if len(c.Probes()) == 0 {
				continue
			}
			fmt.Fprintf(w, "%s%s, container %s\n", separator, safetext.OneLine(pod.Workload()), safetext.OneLine(c.Name))
			separator = "\n"
			for _, p := range c.Probes() {
				fmt.Fprintf(w, "  %-10s %s\n", p.Type, safetext.OneLine(p.Target(host)))
				fmt.Fprintf(w, "%13sdelay=%s timeout=%s period=%s #success=%d #failure=%d\n", "",
					p.InitialDelay, p.Timeout, p.Period, p.SuccessThreshold, p.FailureThreshold)
				for _, line := range consequences(c, p) {
					fmt.Fprintf(w, "%13s%s\n", "", line)
				}
			}
		}
	}
	if separator == "" {
		fmt.Fprintln(w, "The input has no probes.")
	}
	return w.Flush()
}

func consequences(c *spec.Container, p *spec.Probe) []string {
	// n times step, plus extra, in floating point: the product can be past any Duration.
	span := func(n int, step, extra time.Duration) string {
		const century = 100 * 365 * 24 * time.Hour
		if float64(n)*float64(step)+float64(extra) > float64(century) {
			return "over a century"
		}
		return (time.Duration(n)*step + extra).String()
	}
	others := p.FailureThreshold - 1
	toStart := "time allowed to start: " + span(others, p.Period, p.FirstAttempt(true)) + ", then it is killed"
	toDetect := fmt.Sprintf("time to detect: %s to %s, or up to %s for a hang", span(others, p.Period, 0),
		span(others, p.Period, p.Period), span(others, max(p.Period, p.Timeout), p.Period+p.Timeout))
	switch {
	case p.Type == spec.Startup:
		return []string{toStart}
	case p.Type == spec.Readiness:
		return []string{
			toDetect + ", then it is not ready",
			fmt.Sprintf("time to be ready again: %s to %s", span(p.SuccessThreshold-1, p.Period, 0), span(p.SuccessThreshold, p.Period, 0)),
		}
	case c.Startup == nil:
		return []string{toDetect + ", then it is killed", toStart}
	default:
		return []string{toDetect + ", then it is killed"}
	}
}
