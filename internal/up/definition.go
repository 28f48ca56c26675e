package up

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/probe-agent/probe-agent/internal/input"
	"github.com/probe-agent/probe-agent/internal/manifest"
	"github.com/probe-agent/probe-agent/internal/runtimes"
	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/workload"
)

// maxPods is the most pods that an input may ask for at once.
const maxPods = 500

// definition is an input that has passed every check.
type definition struct {
	source     *manifest.Result
	blueprints []*blueprint
	services   []*spec.Service
	warnings   []spec.Problem
}

// blueprint is one workload as one input has it. It never changes.
type blueprint struct {
	template *spec.Pod
	source   *manifest.Result
	ports    ports
	// goal lacks its revision. cron is set for a CronJob.
	goal     workload.Goal
	cron     *workload.CronGoal
	warnings []string
}

func (b *blueprint) key() string { return b.template.Namespace + "/" + b.template.Workload() }

// readFirst also refuses what is only worth a warning once pods are running.
func readFirst(in *input.Input, options Options) (*definition, error) {
	d, err := read(in, options)
	if errors.Is(err, input.ErrNone) {
		return nil, errors.New("no input: give -f FILE or -f DIR")
	}
	if d == nil {
		return nil, err
	}
	if err == nil && len(d.blueprints) == 0 {
		err = errors.New("the input has no Deployment, ReplicaSet, StatefulSet, DaemonSet, Pod, Job or CronJob")
	}
	return d, errors.Join(err, options.Publish.check(d.services), options.Volumes.Check(d.source.Pods...))
}

// read loads the input, and finds all that is wrong with it. If it could be loaded at all, the
// definition comes with the error.
func read(in *input.Input, options Options) (*definition, error) {
	source, err := in.Load()
	if err != nil {
		return nil, err
	}
	templates, err := in.Choose(source)
	if err != nil {
		return nil, err
	}
	d := &definition{source: source, services: source.Services, warnings: slices.Clone(source.Warnings)}
	var problems spec.Problems
	for _, template := range templates {
		switch {
		case template.Custom:
			d.warn(template.Object, template.Workload()+" is skipped, since only its own controller knows how to run it")
		case template.Controller == nil:
			problems = append(problems, spec.Problem{Origin: template.Origin, Message: "up needs whole objects; give this a kind, such as Pod, or use run"})
		default:
			options.Entrypoints.Apply(template)
			b, found := d.newBlueprint(template, options)
			d.blueprints, problems = append(d.blueprints, b), append(problems, found...)
		}
	}
	problems = slices.Concat(problems, d.checkServices(), d.checkCount(), d.checkNames(), d.checkPorts())
	if len(problems) == 0 {
		return d, nil
	}
	slices.SortStableFunc(problems, func(a, b spec.Problem) int {
		return cmp.Or(cmp.Compare(a.Origin.File, b.Origin.File), a.Origin.Line-b.Origin.Line)
	})
	return d, slices.Compact(problems)
}

func (d *definition) warn(origin spec.Origin, message string) {
	d.warnings = append(d.warnings, spec.Problem{Origin: origin, Message: message})
}

func (d *definition) newBlueprint(template *spec.Pod, options Options) (*blueprint, spec.Problems) {
	b := &blueprint{template: template, source: d.source, goal: workload.GoalOf(template)}
	b.goal.Job.FirstWait, b.goal.Job.LongestWait = options.Pods.Backoff.Initial, options.Pods.Backoff.Max
	problems := asProblems(manifest.Runnable(template), template.Origin)
	trial, err := d.source.Instantiate(template, spec.Instance{})
	problems = slices.Concat(problems, asProblems(err, template.Origin), runtimes.Check(cmp.Or(trial, template), options.Pods.LocalOptions()))
	if cron := template.Controller.Cron; cron != nil {
		problems = append(problems, b.readCron(cron)...)
	}
	b.ports = portsOf(template, d.services)
	if len(b.ports.fixed) > 0 {
		b.keepToOnePod()
	}
	return b, problems
}

func (b *blueprint) readCron(cron *spec.Cron) (problems spec.Problems) {
	_, err := workload.ParseSchedule("@daily", cron.TimeZone)
	problems = asProblems(err, cron.TimeZoneOrigin)
	_, err = workload.ParseSchedule(cron.Schedule, "")
	problems = append(problems, asProblems(err, cron.ScheduleOrigin)...)
	schedule, _ := workload.ParseSchedule(cron.Schedule, cron.TimeZone)
	b.cron = &workload.CronGoal{
		Schedule: schedule, Suspended: cron.Suspend, StartingDeadline: cron.StartingDeadline,
		Forbid: cron.Concurrency == spec.ForbidConcurrent, Replace: cron.Concurrency == spec.ReplaceConcurrent,
	}
	return problems
}

// keepToOnePod is for a workload with a port that cannot move. It warns if that changes anything.
func (b *blueprint) keepToOnePod() {
	asked, mend := b.goal, b.ports.fixed[0].mend()
	b.goal = asked.OneAtATime()
	switch {
	case asked.MostAtOnce() > 1:
		b.warnings = append(b.warnings, fmt.Sprintf("runs 1 pod, not %d, since %s", asked.MostAtOnce(), mend))
	case asked.Manner == workload.Replicated && !asked.Recreate:
		b.warnings = append(b.warnings, "stops its pod before it starts the next, since "+mend)
	case b.cron != nil && !b.cron.Forbid && !b.cron.Replace:
		b.warnings = append(b.warnings, "runs one Job at a time, since "+mend)
	}
	if b.cron != nil && !b.cron.Replace {
		b.cron.Forbid = true
	}
}

func asProblems(err error, origin spec.Origin) spec.Problems {
	if problems, ok := errors.AsType[spec.Problems](err); ok || err == nil {
		return problems
	}
	return spec.Problems{{Origin: origin, Message: err.Error()}}
}
