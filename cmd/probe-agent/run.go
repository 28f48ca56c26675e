package main

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/probe-agent/probe-agent/internal/manifest"
	"github.com/probe-agent/probe-agent/internal/pod"
	"github.com/probe-agent/probe-agent/internal/runtimes"
	"github.com/probe-agent/probe-agent/internal/spec"
)

type runFlags struct {
	*agentFlags
	backoff       pod.Backoff
	restartPolicy *choice
	gracePeriod   optionalDuration
}

func newRunCommand(log *logFlags) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] [-- COMMAND [ARG...]]",
		Short: "Start the app too, and restart it as the kubelet would",
		Long: `Start a pod's containers as local processes, probe them, and restart them as the kubelet would.
Fit to be PID 1. SIGTERM or SIGINT stops the pod gracefully, and a second SIGINT kills it.
The exit status is the app's.`,
		Example: `  probe-agent run -f pod.yaml
  probe-agent run -f deployment.yaml -- ./app --port 8080
  probe-agent run --liveness http://127.0.0.1:8080/healthz -- ./app`,
	}
	f := &runFlags{agentFlags: addAgentFlags(cmd, log), restartPolicy: newChoice("Always", "OnFailure", "Never")}
	f.restartPolicy.value = ""
	flags := cmd.Flags()
	flags.SetInterspersed(false) // so that a forgotten -- is named, not the app's first flag
	flags.DurationVar(&f.backoff.Initial, "backoff.initial", 10*time.Second, "first delay between restarts")
	flags.DurationVar(&f.backoff.Max, "backoff.max", 5*time.Minute, "longest delay between restarts")
	flags.Var(f.restartPolicy, "restart-policy", "in place of the pod's restartPolicy")
	f.restartPolicy.complete(cmd, "restart-policy")
	flags.Var(&f.gracePeriod, "grace-period", "in place of the pod's terminationGracePeriodSeconds")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		// A second file from -f *.yaml must not become the command.
		if len(args) > 0 && flags.ArgsLenAtDash() != 0 {
			return strayArgument(args[0], "a manifest goes after -f, and a command after --")
		}
		return nil
	}
	cmd.RunE = func(_ *cobra.Command, command []string) error { return f.run(command) }
	return cmd
}

func (f *runFlags) run(command []string) error {
	if f.backoff.Initial <= 0 || f.backoff.Max <= 0 {
		return errors.New("--backoff.initial and --backoff.max must be positive")
	}
	f.backoff.Initial = min(f.backoff.Initial, f.backoff.Max)
	podSpec, warnings, err := f.load(command)
	if err != nil {
		return err
	}
	forwarded := []os.Signal{syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGWINCH}
	a, err := f.open(podSpec, append(forwarded, syscall.SIGTERM, syscall.SIGINT)...)
	if err != nil {
		return err
	}
	defer a.close()
	local, err := runtimes.NewLocal(podSpec, a.reaper, a.handlers)
	if err != nil {
		return err
	}
	a.logWarnings(warnings)
	logLintWarnings(a.log, podSpec)
	if ignored := unhonoured(podSpec); ignored != "" {
		a.log.Info("containers run as local processes, so their " + ignored + " are ignored")
	}

	p := a.newPod(podSpec, local, f.backoff)
	code := a.serve(p, a.onSignals(func(sig syscall.Signal) {
		switch {
		case sig == syscall.SIGINT && p.Terminating():
			p.Kill()
		case sig == syscall.SIGINT, sig == syscall.SIGTERM:
			p.Terminate()
		default:
			p.Forward(sig)
		}
	}))
	if err := local.Close(); err != nil {
		a.log.Warn("cannot be sure that no descendant is left", zap.Error(err))
	}
	return &exitError{code: code}
}

// load reads the pod, and lays the command line over it.
func (f *runFlags) load(command []string) (*spec.Pod, []spec.Problem, error) {
	podSpec, warnings, err := f.input.one()
	if errors.Is(err, errNoInput) && len(command) > 0 {
		podSpec, err = manifest.FromFlags(f.input.urls)
	}
	if err != nil {
		return nil, nil, err
	}
	if len(command) > 0 {
		if n := len(podSpec.Containers); n != 1 {
			return nil, nil, fmt.Errorf("a command after -- needs a pod with one regular container, but %s has %d; choose with --container",
				podSpec.Workload(), n)
		}
		// The shell has had its say, so nothing in it is a $(VAR) for us to expand.
		c := podSpec.Containers[0]
		c.Command, c.Args = nil, nil
		for _, word := range command {
			c.Command = append(c.Command, strings.ReplaceAll(word, "$", "$$"))
		}
	}
	if policy := spec.RestartPolicy(f.restartPolicy.value); policy != "" {
		podSpec.RestartPolicy = policy
		for _, c := range podSpec.Containers {
			c.RestartPolicy, c.RestartRules = "", nil
		}
		if policy != spec.RestartOnFailure {
			podSpec.BackoffLimit = nil
		}
	}
	if f.gracePeriod.set {
		podSpec.GracePeriod = f.gracePeriod.value
	}
	return podSpec, warnings, nil
}

// unhonoured names the settings in the pod that need a container runtime.
func unhonoured(podSpec *spec.Pod) string {
	var images, volumes, limits bool
	for _, c := range podSpec.AllContainers() {
		images, volumes, limits = images || c.Image != "", volumes || len(c.Mounts) > 0, limits || c.Resources.CPU.Limit+c.Resources.Memory.Limit > 0
	}
	var names []string
	for i, present := range []bool{images, volumes, limits} {
		if present {
			names = append(names, []string{"images", "volumes", "resource limits"}[i])
		}
	}
	if len(names) == 3 {
		return names[0] + ", " + names[1] + " and " + names[2]
	}
	return strings.Join(names, " and ")
}

// optionalDuration tells 0 from nothing. Like kubectl's --grace-period, it takes a bare number for seconds.
type optionalDuration struct {
	value time.Duration
	set   bool
}

func (d *optionalDuration) Type() string { return "duration" }

func (d *optionalDuration) String() string {
	if !d.set {
		return ""
	}
	return d.value.String()
}

func (d *optionalDuration) Set(text string) (err error) {
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	if d.value, err = time.ParseDuration(text); err == nil && d.value < 0 {
		err = errors.New("must not be negative")
	}
	d.set = err == nil
	return err
}
