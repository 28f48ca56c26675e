package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"golang.org/x/net/http/httpguts"

	"github.com/probe-agent/probe-agent/internal/handlers"
	"github.com/probe-agent/probe-agent/internal/metrics"
	"github.com/probe-agent/probe-agent/internal/pod"
	"github.com/probe-agent/probe-agent/internal/poll"
	"github.com/probe-agent/probe-agent/internal/process"
	"github.com/probe-agent/probe-agent/internal/safetext"
	"github.com/probe-agent/probe-agent/internal/server"
	"github.com/probe-agent/probe-agent/internal/spec"
)

const defaultAddress = "127.0.0.1:9911"

// agentFlags is what `monitor` and `run` both take.
type agentFlags struct {
	log                                *logFlags
	input                              *input
	webAddress, webConfig, grpcAddress string
	tokenFile                          string
	reportOnly                         bool
}

func addAgentFlags(cmd *cobra.Command, log *logFlags) *agentFlags {
	f, flags := &agentFlags{log: log, input: addInputFlags(cmd)}, cmd.Flags()
	flags.StringVar(&f.webAddress, "web.listen-address", defaultAddress, "`address` to serve HTTP on, or empty for none")
	flags.StringVar(&f.webConfig, "web.config.file", "", "exporter-toolkit `file` that turns on TLS and basic auth")
	flags.StringVar(&f.grpcAddress, "grpc.listen-address", "", "`address` to serve grpc.health.v1 on")
	flags.StringVar(&f.tokenFile, "token-file", "", "`file` with the token that pause, resume and gate need")
	flags.BoolVar(&f.reportOnly, "report-only", false, "run and report the probes, but kill nothing")
	return f
}

// agent is what surrounds a pod in both modes.
type agent struct {
	flags    *agentFlags
	log      *zap.Logger
	flushLog func()
	reaper   *process.Reaper
	handlers handlers.Environment
	signals  chan os.Signal
	token    server.TokenSource
	http     *server.HTTP
	grpc     *server.GRPC

	wrapRoutes   func(http.Handler) http.Handler
	reloadFailed atomic.Bool
}

func newHandlerEnvironment(podSpec *spec.Pod, host string) handlers.Environment {
	env := handlers.Environment{Host: host, Version: agentVersion(), Secrets: &handlers.Secrets{}}
	env.Secrets.Learn(podSpec)
	return env
}

// open does all that can fail before anything is started. The caller closes the agent.
func (f *agentFlags) open(podSpec *spec.Pod, signals ...os.Signal) (*agent, error) {
	a := &agent{flags: f, handlers: newHandlerEnvironment(podSpec, f.input.host), signals: make(chan os.Signal, 16)}
	signal.Notify(a.signals, signals...)
	// A closed output pipe must not end the agent. Ignoring the signal instead would pass on to children.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	a.log, a.flushLog = f.log.open()
	a.reaper = process.NewReaper()
	var err error
	if a.handlers.Poller, err = poll.New(); err != nil {
		a.log.Info("probes will cost a little more CPU than usual", zap.Error(err))
	}
	if err := errors.Join(a.readToken(), a.listen()); err != nil {
		a.close()
		return nil, err
	}
	if err := a.reaper.AdoptOrphans(); err != nil {
		a.log.Warn("descendants that leave their process group will not be found", zap.Error(err))
	}
	reserveThreads()
	return a, nil
}

func (a *agent) close() {
	a.handlers.Poller.Close()
	a.reaper.Close()
	a.flushLog()
}

func (a *agent) readToken() error {
	if a.flags.tokenFile == "" {
		return nil
	}
	a.token = func() (string, error) { return a.handlers.Secrets.ReadFile(a.flags.tokenFile) }
	if token, err := a.token(); err != nil {
		return fmt.Errorf("--token-file: %w", err)
	} else if token == "" {
		return fmt.Errorf("--token-file: %s is empty", a.flags.tokenFile)
	} else if !httpguts.ValidHeaderFieldValue(token) || token != strings.TrimSpace(token) {
		return fmt.Errorf("--token-file: %s must hold one line, with no white space before it, or no header could carry it", a.flags.tokenFile)
	}
	return nil
}

func (a *agent) listen() (err error) {
	if a.flags.webAddress != "" {
		if a.http, err = server.ListenHTTP(a.flags.webAddress, a.flags.webConfig, a.log); err != nil {
			return err
		}
	}
	if a.flags.grpcAddress != "" {
		a.grpc, err = server.ListenGRPC(a.flags.grpcAddress, a.log)
	}
	return err
}

func (a *agent) logWarnings(warnings []spec.Problem) {
	for _, warning := range warnings {
		a.log.Warn(safetext.OneLine(warning.String()))
	}
}

func (a *agent) newPod(podSpec *spec.Pod, runtime pod.Runtime, backoff pod.Backoff) *pod.Pod {
	a.wrapRoutes = tuneRuntime(podSpec)
	return pod.New(podSpec, pod.Options{
		Runtime: runtime, Poller: a.handlers.Poller, Log: a.log, Backoff: backoff, ReportOnly: a.flags.reportOnly,
		Host: a.handlers.Host, Version: a.handlers.Version,
	})
}

// serve runs a pod to its end, with the servers and the given tasks beside it, and returns its exit status.
func (a *agent) serve(p *pod.Pod, tasks ...func(context.Context)) int {
	ctx, stop := context.WithCancel(context.Background())
	var beside sync.WaitGroup
	defer beside.Wait()
	defer stop()
	if a.http != nil {
		scrape := metrics.Handler(metrics.Sources{
			Measure: p.Measure, LastReloadSucceeded: func() bool { return !a.reloadFailed.Load() }, Version: a.handlers.Version,
		})
		beside.Go(func() { a.http.Serve(ctx, a.wrapRoutes(server.Routes(p, scrape, a.token))) })
	}
	if a.grpc != nil {
		beside.Go(func() { a.grpc.Serve(ctx, p) })
	}
	if os.Getenv("NOTIFY_SOCKET") != "" {
		beside.Go(func() { notifySystemd(ctx, p, a.log) })
	}
	for _, task := range tasks {
		beside.Go(func() { task(ctx) })
	}
	return p.Run()
}

// onSignals is a task that hands each signal to handle.
func (a *agent) onSignals(handle func(syscall.Signal)) func(context.Context) {
	return func(ctx context.Context) {
		for {
			select {
			case sig := <-a.signals:
				handle(sig.(syscall.Signal))
			case <-ctx.Done():
				return
			}
		}
	}
}
