// Package runtimes has what can stand behind a container: a process that the agent starts, one that it
// finds, or one that it takes to be there.
package runtimes

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/probe-agent/probe-agent/internal/handlers"
	"github.com/probe-agent/probe-agent/internal/pod"
	"github.com/probe-agent/probe-agent/internal/process"
	"github.com/probe-agent/probe-agent/internal/spec"
)

// containerMark is the variable by which a stray descendant is traced to one of several containers.
const containerMark = "PROBE_AGENT_CONTAINER"

// SupervisorVariable holds the agent's pid wherever containerMark is set. It tells another
// probe-agent, run as a probe, that the mark is not the user's --container.
const SupervisorVariable = "PROBE_AGENT_SUPERVISOR"

// Local is the runtime that starts each container's command as a child of the agent.
type Local struct {
	pod.Supervising
	reaper   *process.Reaper
	handlers handlers.Environment
	lone     bool
	prepared map[string]localContainer
	// stdout and stderr carry the lines of several containers.
	stdout, stderr *process.Funnel
}

type localContainer struct {
	setting        process.Setting
	stdout, stderr *os.File
}

// NewLocal prepares to run a pod. If a container could never start, the error is spec.Problems.
func NewLocal(podSpec *spec.Pod, reaper *process.Reaper, env handlers.Environment) (*Local, error) {
	containers := podSpec.AllContainers()
	l := &Local{
		reaper: reaper, handlers: env, lone: len(containers) == 1, prepared: map[string]localContainer{},
		stdout: process.NewFunnel(os.Stdout), stderr: process.NewFunnel(os.Stderr),
	}
	var problems spec.Problems
	for _, c := range containers {
		problems = append(problems, obstacles(c)...)
		setting, err := process.ContainerSetting(c).WithSecurity(c.Security)
		if err != nil {
			problems = append(problems, spec.Problem{Origin: c.Origin, Message: "CreateContainerConfigError: " + err.Error()})
		}
		l.prepared[c.Name] = localContainer{setting: setting, stdout: os.Stdout, stderr: os.Stderr}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	if !l.lone {
		if err := l.tellApart(); err != nil {
			return nil, errors.Join(err, l.Close())
		}
	}
	return l, nil
}

func obstacles(c *spec.Container) (problems spec.Problems) {
	if len(c.Command) == 0 {
		problems = append(problems, spec.Problem{
			Origin:  c.Origin,
			Message: "container " + c.Name + " has no command, and there is no image to supply one; set command, or give one after --",
		})
	}
	for _, missing := range c.MissingEnv {
		missing.Message = "CreateContainerConfigError: " + missing.Message
		problems = append(problems, missing)
	}
	for _, rule := range c.RestartRules {
		if rule.Action == spec.ActionRestartAll {
			problems = append(problems, spec.Problem{Origin: rule.Origin, Message: "the action RestartAllContainers is not supported; use Restart"})
		}
	}
	return problems
}

// tellApart marks each container's processes and prefixes its output. The pipes outlast restarts.
func (l *Local) tellApart() (err error) {
	for name, c := range l.prepared {
		c.setting = c.setting.WithEnv(spec.EnvVar{Name: containerMark, Value: name}, spec.EnvVar{Name: SupervisorVariable, Value: strconv.Itoa(os.Getpid())})
		if c.stdout, err = l.stdout.Inlet("[" + name + "] "); err != nil {
			return err
		}
		if c.stderr, err = l.stderr.Inlet("[" + name + "] "); err != nil {
			return err
		}
		l.prepared[name] = c
	}
	return nil
}

// Close kills whatever the pod left behind, and passes on its last output.
func (l *Local) Close() error {
	err := l.reaper.KillDescendants()
	l.stdout.Close()
	l.stderr.Close()
	return err
}

// Start implements pod.Runtime.
func (l *Local) Start(c *spec.Container) (pod.Process, error) {
	prepared := l.prepared[c.Name]
	cmd := process.Expand(slices.Concat(c.Command, c.Args), c.Env)
	cmd.Setting, cmd.Stdout, cmd.Stderr, cmd.DieWithAgent = prepared.setting, prepared.stdout, prepared.stderr, true
	if l.lone {
		cmd.Stdin, cmd.Terminal = os.Stdin, process.HoldsTerminal()
	}
	child, err := l.reaper.Start(cmd)
	if err != nil {
		return nil, err
	}
	p := &localProcess{Child: child, Environment: l.handlers, local: l, name: c.Name, startedAt: time.Now(), terminal: cmd.Terminal}
	p.Run = runIn(l.reaper, prepared.setting)
	return p, nil
}

type localProcess struct {
	*process.Child
	handlers.Environment
	local     *Local
	name      string
	startedAt time.Time
	terminal  bool
}

func (p *localProcess) StartedAt() time.Time { return p.startedAt }

func (p *localProcess) Exit() pod.Exit {
	return pod.Exit{Code: p.ExitCode(), Interrupted: p.terminal && p.ExitCode() == 128+int(syscall.SIGINT)}
}

func (p *localProcess) Release() error {
	if p.local.lone {
		return p.local.reaper.KillDescendants()
	}
	return p.local.reaper.KillMarked(containerMark+"="+p.name, p.Child)
}
