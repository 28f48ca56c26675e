package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/probe-agent/probe-agent/internal/handlers"
	"github.com/probe-agent/probe-agent/internal/process"
	"github.com/probe-agent/probe-agent/internal/runner"
	"github.com/probe-agent/probe-agent/internal/runtimes"
	"github.com/probe-agent/probe-agent/internal/safetext"
	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

const (
	waitInterval      = 250 * time.Millisecond
	maxChecksAtATime  = 64
	clearTerminalLine = "\r\x1b[K"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [URL]",
		Short: "Run every probe once, with no delays or thresholds",
		Long:  "Run every probe once, with no delays or thresholds. The exit status is 0 if all pass, and 1 if not.",
		Example: `  probe-agent check http://127.0.0.1:8080/healthz
  probe-agent check --wait 30s tcp://db:5432
  probe-agent check --tls.ca-file ca.pem grpc://127.0.0.1:9000/shop.Cart
  probe-agent check -f deployment.yaml -o json`,
		Args: cobra.MaximumNArgs(1),
	}
	in, request, format := addInputFlags(cmd), addRequestFlags(cmd), addOutputFlag(cmd)
	wait := cmd.Flags().Duration("wait", 0, "repeat for up to this long, until all pass")
	// These mean nothing to one attempt. They are taken, so that one set of flags serves every command.
	for _, name := range []string{"period", "initial-delay", "failure-threshold"} {
		cmd.Flags().Lookup(name).Hidden = true
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *wait < 0 {
			return errors.New("--wait must not be negative")
		}
		podSpec, warnings, err := request.load(in, args)
		if err != nil {
			return err
		}
		printWarnings(cmd, warnings)
		results := runChecks(cmd.Context(), podSpec, in.host, *wait)
		if format.value == "json" {
			err = writeJSON(cmd.OutOrStdout(), results)
		} else {
			err = writeCheckResults(cmd.OutOrStdout(), results)
		}
		if err != nil {
			return failed(err)
		}
		return failedUnless(!slices.ContainsFunc(results, checkResult.failed))
	}
	return cmd
}

type checkResult struct {
	Container       string           `json:"container"`
	Type            spec.ProbeType   `json:"type"`
	Handler         spec.HandlerKind `json:"handler"`
	Target          string           `json:"target"`
	Result          status.Result    `json:"result"`
	Reason          status.Reason    `json:"reason"`
	Message         string           `json:"message"`
	DurationSeconds float64          `json:"durationSeconds"`
}

func (r checkResult) failed() bool { return !r.Result.Passed() }

// check makes one attempt at one probe.
type check func(context.Context) checkResult

func runChecks(ctx context.Context, podSpec *spec.Pod, host string, wait time.Duration) []checkResult {
	runtime := &runtimes.Assumed{Handlers: newHandlerEnvironment(podSpec, host)}
	var checks []check
	for _, c := range podSpec.AllContainers() {
		for _, p := range c.Probes() {
			// Only children need reaping, and seeing off when we are interrupted.
			if p.Exec != nil && runtime.Reaper == nil {
				runtime.Reaper = process.NewReaper()
				defer runtime.Reaper.Close()
				var stop context.CancelFunc
				ctx, stop = signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
				defer stop()
			}
			checks = append(checks, newCheck(c, p, runtime.Probe(c, p), host))
		}
	}
	waiting, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	return repeatUntilPassed(waiting, checks, runRound(ctx, checks), wait)
}

func newCheck(c *spec.Container, p *spec.Probe, handler handlers.Handler, host string) check {
	return func(ctx context.Context) checkResult {
		attempt := runner.Once(ctx, p, handler)
		if ctx.Err() != nil && !attempt.Result.Passed() {
			attempt.Outcome = handlers.Outcome{Result: status.Unknown, Reason: status.ReasonError, Message: "interrupted"}
		}
		return checkResult{
			Container: c.Name, Type: p.Type, Handler: p.Kind(), Target: p.Target(host),
			Result: attempt.Result, Reason: attempt.Reason, Message: attempt.Message, DurationSeconds: attempt.Duration.Seconds(),
		}
	}
}

func runRound(ctx context.Context, checks []check) []checkResult {
	results := make([]checkResult, len(checks))
	slots := make(chan struct{}, maxChecksAtATime)
	var running sync.WaitGroup
	for i, check := range checks {
		slots <- struct{}{}
		running.Go(func() {
			results[i] = check(ctx)
			<-slots
		})
	}
	running.Wait()
	return results
}

// repeatUntilPassed returns the results of the last round that ran to its end.
func repeatUntilPassed(ctx context.Context, checks []check, results []checkResult, wait time.Duration) []checkResult {
	progress := io.Discard
	if wait > 0 && isTerminal(os.Stderr) {
		progress = os.Stderr
	}
	defer fmt.Fprint(progress, clearTerminalLine)
	deadline, _ := ctx.Deadline()
	for {
		first := slices.IndexFunc(results, checkResult.failed)
		if first < 0 {
			return results
		}
		line := fmt.Sprintf("waiting, %s left: %s: %s", time.Until(deadline).Round(time.Second), results[first].Reason, results[first].Target)
		fmt.Fprint(progress, clearTerminalLine+safetext.Shorten(safetext.OneLine(line), 79))
		select {
		case <-ctx.Done():
			return results
		case <-time.After(waitInterval):
		}
		if next := runRound(ctx, checks); ctx.Err() == nil {
			results = next
		}
	}
}

func writeCheckResults(w io.Writer, results []checkResult) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, r := range results {
		took := time.Duration(r.DurationSeconds * float64(time.Second)).Round(100 * time.Microsecond)
		cells := []string{string(r.Result), safetext.OneLine(r.Target), took.String()}
		if len(results) > 1 {
			cells = slices.Insert(cells, 1, safetext.OneLine(r.Container), string(r.Type))
		}
		if r.Reason != "" {
			cells[len(cells)-1] += "  " + string(r.Reason) + ": " + safetext.OneLine(r.Message)
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}
