package gate

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/probe-agent/probe-agent/internal/input"
	"github.com/probe-agent/probe-agent/internal/lint"
	"github.com/probe-agent/probe-agent/internal/manifest"
	"github.com/probe-agent/probe-agent/internal/spec"
)

// check reads one file, fixes it if asked to, and runs the rules on what is then there.
func (g *gate) check(f file) (result checked) {
	survey, source, err := g.survey(f)
	if err != nil {
		return checked{err: err}
	}
	if g.Fix && len(survey.Workloads) > 0 {
		var changed bool
		if result, changed = g.fixFile(f, source); changed {
			survey, _, err = g.survey(f)
			result.err = errors.Join(result.err, err)
		}
	}
	if f.how == strict && len(survey.Invalid) > 0 {
		var problems spec.Problems
		for _, object := range survey.Invalid {
			problems = append(problems, object.Problems...)
		}
		survey.Invalid, result.err = nil, errors.Join(result.err, problems)
	}
	if f.name == input.ConfigVariable {
		survey.Refused = nil // only the agent reads it
	}
	if len(g.Input.Workloads) > 0 || g.Input.Container != "" {
		for _, w := range survey.Workloads {
			result.pods = append(result.pods, w.Pod)
		}
	}
	survey = g.chosen(survey)
	for _, finding := range g.findings(survey, g.Rules) {
		result.findings = append(result.findings, Finding{finding, templateOf(survey.Rendered, finding.Origin.Line)})
	}
	result.warnings, result.objects = survey.Warnings, survey.Objects
	result.counts.add(countsOf(survey))
	return result
}

func (g *gate) survey(f file) (manifest.Survey, manifest.Source, error) {
	if f.how == fromURLs {
		pod, err := manifest.FromFlags(g.Input.URLs)
		return manifest.Survey{Workloads: []manifest.Workload{{Pod: pod}}, Objects: 1}, manifest.Source{}, err
	}
	source, err := f.read()
	if f.how != strict && g.patches[f.absolute] {
		return manifest.Survey{Patches: 1}, source, err
	}
	return surveyAs(f.how, source), source, err
}

func surveyAs(how provenance, source manifest.Source) manifest.Survey {
	source = manifest.InUTF8(source)
	switch {
	case how == strict:
		return manifest.SurveyNamed(source)
	case bytes.Contains(source.Data, []byte("{{")) && inChartTemplates(source.Name):
		return manifest.Survey{Templates: 1}
	}
	survey := manifest.SurveyFound(source)
	// A file of bare probes is what run takes. A chart's values look the same, and are not whole.
	if how == named && survey.Objects+survey.Templates+survey.Patches == 0 && !strings.Contains(filepath.Base(source.Name), "values") {
		if bare := manifest.SurveyNamed(source); slices.ContainsFunc(bare.Workloads, manifest.Workload.HasProbes) || bytes.Contains(source.Data, []byte("Probe:")) {
			return bare
		}
	}
	return survey
}

// inChartTemplates reports whether Helm would render a file, however much it looks like a manifest.
func inChartTemplates(name string) bool {
	chart, _, ok := strings.Cut(resolved(name), "/templates/")
	if !ok {
		return false
	}
	_, err := os.Stat(filepath.Join(chart, "Chart.yaml"))
	return err == nil
}

// chosen keeps the workloads that --workload and --container ask for. All their containers stay, since rules look at neighbours.
func (g *gate) chosen(survey manifest.Survey) manifest.Survey {
	names := g.Input.Workloads
	if len(names) == 0 && g.Input.Container == "" {
		return survey
	}
	if len(names) == 0 {
		names = []string{""}
	}
	survey.Workloads = slices.DeleteFunc(slices.Clone(survey.Workloads), func(w manifest.Workload) bool {
		return !slices.ContainsFunc(names, func(name string) bool {
			_, err := (&manifest.Result{Pods: []*spec.Pod{w.Pod}}).Filter(name, g.Input.Container)
			return err == nil
		})
	})
	return survey
}

func (g *gate) findings(survey manifest.Survey, rules lint.Options) []lint.Finding {
	return slices.DeleteFunc(lint.Check(survey, rules), func(f lint.Finding) bool {
		return g.Input.Container != "" && f.Container != "" && f.Container != g.Input.Container
	})
}

// templateOf places a line in the template that Helm made it from, as far as counting from Helm's comment can.
func templateOf(rendered []manifest.Rendered, line int) spec.Position {
	i, _ := slices.BinarySearchFunc(rendered, line, func(r manifest.Rendered, line int) int { return r.End - line })
	if i == len(rendered) || rendered[i].Line >= line {
		return spec.Position{}
	}
	return spec.Position{File: rendered[i].Template, Line: line - rendered[i].Line}
}
