package main

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/probe-agent/probe-agent/internal/pod"
	"github.com/probe-agent/probe-agent/internal/process"
	"github.com/probe-agent/probe-agent/internal/runtimes"
	"github.com/probe-agent/probe-agent/internal/spec"
)

type monitorFlags struct {
	*agentFlags
	finder process.Finder
}

func newMonitorCommand(log *logFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "monitor",
		Short: "Probe an app that something else started",
		Long: `Probe an app that something else started, and serve the verdicts.

With --pid-file or --process the agent is attached: it runs exec probes inside the app's root, and
kills the app on a liveness or startup failure, for its own supervisor to restart.
It reloads on SIGHUP and when a file changes.`,
		Example: `  probe-agent monitor -f deployment.yaml
  probe-agent monitor -f pod.yaml --process nginx
  probe-agent monitor --readiness http://127.0.0.1:8080/ready --period 2s`,
		Args: noArguments,
	}
	f := &monitorFlags{agentFlags: addAgentFlags(cmd, log)}
	cmd.Flags().StringVar(&f.finder.PIDFile, "pid-file", "", "attach to the process whose id is in this `file`")
	cmd.Flags().StringVar(&f.finder.Name, "process", "", "attach to the process of this `name`")
	cmd.RunE = func(*cobra.Command, []string) error { return f.monitor() }
	return cmd
}

func (f *monitorFlags) attached() bool { return f.finder != process.Finder{} }

func (f *monitorFlags) monitor() error {
	if f.finder.PIDFile != "" && f.finder.Name != "" {
		return errors.New("give --pid-file or --process, not both")
	}
	if f.attached() && runtime.GOOS != "linux" {
		return errors.New("--pid-file and --process need Linux")
	}
	loaded := statFiles(f.input.files) // first, so that a change during the load is not missed
	podSpec, warnings, err := f.load()
	if err != nil {
		return err
	}
	a, err := f.open(podSpec, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	if err != nil {
		return err
	}
	defer a.close()
	a.logWarnings(warnings)
	logLintWarnings(a.log, podSpec)

	var behind pod.Runtime = &runtimes.Assumed{Reaper: a.reaper, Handlers: a.handlers}
	if f.attached() {
		behind = &runtimes.Attached{Finder: f.finder, Reaper: a.reaper, Handlers: a.handlers}
	} else if hasExecProbe(podSpec) {
		a.log.Info("exec probes run in the agent's own file system; --pid-file or --process runs them in the app's")
	}
	p := a.newPod(podSpec, behind, pod.Backoff{})

	reloads := newReloader(f.input.reloadable(), loaded, a, func() error { return f.reload(a, p) })
	a.serve(p, reloads.run, a.onSignals(func(sig syscall.Signal) {
		if sig == syscall.SIGHUP {
			reloads.request()
		} else {
			p.Terminate()
		}
	}))
	return nil
}

func (f *monitorFlags) load() (*spec.Pod, []spec.Problem, error) {
	podSpec, warnings, err := f.input.probed()
	if err != nil || !f.attached() {
		return podSpec, warnings, err
	}
	var names []string
	for _, c := range podSpec.AllContainers() {
		if c.Role != spec.Init {
			names = append(names, c.Name)
		}
	}
	if len(names) > 1 {
		return nil, nil, fmt.Errorf("%s has several containers (%s); say with --container which one the process is",
			podSpec.Workload(), strings.Join(names, ", "))
	}
	return podSpec, warnings, nil
}

func (f *monitorFlags) reload(a *agent, p *pod.Pod) error {
	podSpec, warnings, err := f.load()
	if err != nil {
		return err
	}
	a.handlers.Secrets.Learn(podSpec)
	p.Reload(podSpec)
	a.logWarnings(warnings)
	return nil
}

func hasExecProbe(podSpec *spec.Pod) bool {
	return slices.ContainsFunc(podSpec.AllContainers(), func(c *spec.Container) bool {
		return slices.ContainsFunc(c.Probes(), func(p *spec.Probe) bool { return p.Exec != nil })
	})
}
