// Package lint finds probe and life-cycle settings that are valid but dangerous or useless.
package lint

import (
	"fmt"
	"slices"
	"time"

	"github.com/probe-agent/probe-agent/internal/spec"
)

// Options tunes a run.
type Options struct {
	// Disabled names the rules to leave out.
	Disabled []string
	// StartupTime is how long the app may take to start. Zero means unknown.
	StartupTime time.Duration
}

// Validate refuses options that would silently do nothing.
func (o Options) Validate() error {
	if o.StartupTime < 0 {
		return fmt.Errorf("--startup-time: is %s; must not be negative", o.StartupTime)
	}
	for _, id := range o.Disabled {
		if !slices.ContainsFunc(Rules(), func(r Rule) bool { return r.ID == id }) {
			return fmt.Errorf("--disable: no rule is named %q; lint --rules lists them", id)
		}
	}
	return nil
}

// subject is what a rule looks at: one container, in its pod.
type subject struct {
	*spec.Container
	pod         *spec.Pod
	podPorts    map[int]bool
	startupTime time.Duration
}

// remark is what a rule has to say about one field.
type remark struct {
	origin            spec.Origin
	consequence, mend string
}

// at makes the remark on a field, given by its path within the container.
func (s subject) at(field, consequence, mend string) []remark {
	return []remark{{s.Locate(field), consequence, mend}}
}

// Run applies the rules to every container. Findings come by container, and within one by line.
func Run(pods []*spec.Pod, opts Options) []Finding {
	var findings []Finding
	for _, pod := range pods {
		rules := slices.DeleteFunc(Rules(), func(r Rule) bool {
			return slices.Contains(opts.Disabled, r.ID) || slices.Contains(pod.LintDisabled, r.ID)
		})
		ports := declaredPorts(pod)
		for _, c := range pod.AllContainers() {
			findings = append(findings, apply(rules, subject{c, pod, ports, opts.StartupTime})...)
		}
	}
	return findings
}

func apply(rules []Rule, s subject) []Finding {
	var findings []Finding
	for _, rule := range rules {
		for _, r := range rule.check(s) {
			findings = append(findings, Finding{
				Rule: rule.ID, Severity: rule.Severity, Origin: r.origin,
				Workload: s.pod.Workload(), Container: s.Name, Message: r.consequence, Mend: r.mend,
			})
		}
	}
	slices.SortStableFunc(findings, func(a, b Finding) int { return a.Origin.Line - b.Origin.Line })
	return findings
}

// Warnings is what the agent logs about a pod that it runs: the findings that are graver than a note.
func Warnings(pod *spec.Pod) []Finding {
	return slices.DeleteFunc(Run([]*spec.Pod{pod}, Options{}), func(f Finding) bool { return f.Severity < Warning })
}
