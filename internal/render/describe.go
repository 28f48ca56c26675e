package render

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/probe-agent/probe-agent/internal/safetext"
	"github.com/probe-agent/probe-agent/internal/status"
)

// How much of each list fits a screen. The document has the rest.
const (
	shownFindings   = 6
	shownContainers = 8
	shownRestarts   = 3
	shownAttempts   = 3
	shownEvents     = 10
	shownBytes      = 240
)

// WriteDescription writes why the pod is or isn't ready and why it restarted, with the verdict
// first and the bulky evidence last.
func WriteDescription(w io.Writer, d *status.Document) error {
	s := description{podView: podView{d}}
	s.writeVerdict()
	containers := s.chooseContainers()
	s.writeContainers(containers)
	s.writeProbes(containers)
	s.writeRestarts()
	s.writeEvents()
	s.writeEvidence()
	_, err := io.WriteString(w, s.out.String())
	return err
}

// description gathers the text. All but the evidence goes through line or table, which make it printable.
type description struct {
	podView
	out strings.Builder
}

func (s *description) writeVerdict() {
	row := Summarize(s.Document)
	s.line(0, fmt.Sprintf("%s/%s %s", s.Metadata.Namespace, s.Metadata.Name, s.verdict()))
	findings := s.findings()
	for _, finding := range findings[:min(len(findings), shownFindings)] {
		s.line(1, finding)
	}
	if hidden := len(findings) - shownFindings; hidden > 0 {
		s.line(1, fmt.Sprintf("and %d more", hidden))
	}
	s.out.WriteString("\n")

	facts := [][]string{
		{"Status:", fmt.Sprintf("%s, %s ready, %s, age %s", row.Status, row.Ready, plural(row.Restarts, "restart", "restarts"), row.Age)},
		{"Agent:", fmt.Sprintf("%s mode, version %s", s.Agent.Mode, s.Agent.Version)},
	}
	for _, r := range latest(s.Restarts, 1) {
		facts = append(facts, []string{"Last restart:", fmt.Sprintf("%s, when %s %s", s.ago(r.Time), r.Container, restartCause(r))})
	}
	if s.paused() {
		facts = append(facts, []string{"Paused:", "no probe kills for another " + age(s.Agent.PausedUntil.Sub(s.Agent.Time))})
	}
	if s.Agent.ReportOnly {
		facts = append(facts, []string{"Report only:", "no probe kills"})
	}
	s.table(0, facts, nil)
}

// chooseContainers returns all of a small pod's containers, and the most troubled of a large one's.
func (s *description) chooseContainers() []status.ContainerStatus {
	containers := s.containers()
	if len(containers) <= shownContainers {
		return containers
	}
	trouble := map[string]int{}
	for _, p := range s.Probes {
		if p.ConsecutiveFailures > 0 {
			trouble[p.Container] = 1
		}
	}
	for _, c := range s.reachedContainers() {
		if !c.Ready {
			trouble[c.Name] = 2
		}
	}
	slices.SortStableFunc(containers, func(a, b status.ContainerStatus) int {
		return cmp.Or(trouble[b.Name]-trouble[a.Name], b.RestartCount-a.RestartCount)
	})
	return containers[:shownContainers]
}

func (s *description) writeContainers(containers []status.ContainerStatus) {
	rows := [][]string{{"Name", "State", "Ready", "Restarts", "Last exit"}}
	for _, c := range containers {
		name, ready, lastExit := c.Name, "no", ""
		if c.Sidecar {
			name += " (sidecar)"
		} else if s.isInit(c) {
			name += " (init)"
		}
		if c.Ready {
			ready = "yes"
		}
		if end := cmp.Or(c.State.Terminated, c.LastState.Terminated); end != nil {
			lastExit = exitCode(end.ExitCode) + ", " + s.ago(end.FinishedAt)
		}
		rows = append(rows, []string{name, s.containerState(c), ready, strconv.Itoa(c.RestartCount), lastExit})
	}
	s.heading("Containers" + selection("most troubled", len(containers), len(s.containers())))
	s.table(1, rows, nil)
}

func (s *description) containerState(c status.ContainerStatus) string {
	switch state := c.State; {
	case state.Waiting != nil:
		return state.Waiting.Reason
	case state.Terminated != nil:
		return endWord(state.Terminated)
	case state.Running != nil:
		text := "Running for " + age(s.Agent.Time.Sub(state.Running.StartedAt))
		if c.PID != 0 {
			text += fmt.Sprintf(", pid %d", c.PID)
		}
		return text
	default:
		return "Unknown"
	}
}

func (s *description) writeProbes(containers []status.ContainerStatus) {
	rows := [][]string{{"Probe", "State", "Margin", "Last attempt"}}
	notes := map[int][]string{}
	for _, c := range containers {
		for _, p := range s.Probes {
			if p.Container != c.Name {
				continue
			}
			last := "none"
			if p.Last != nil {
				last = fmt.Sprintf("%s in %s, %s", p.Last.Result, latency(p.Last.DurationSeconds), s.ago(p.Last.Time))
			}
			notes[len(rows)] = s.probeNotes(p)
			rows = append(rows, []string{c.Name + " " + string(p.Type), string(p.State), s.outlook(p, c.State.Running != nil), last})
		}
	}
	if len(rows) > 1 {
		s.heading("Probes")
		s.table(1, rows, notes)
	}
}

func (s *description) probeNotes(p status.Probe) []string {
	notes := []string{fmt.Sprintf("every %s, timeout %s: %s", setting(p.PeriodSeconds), setting(p.TimeoutSeconds), p.Target)}
	switch {
	case p.Last != nil && p.Last.Result != status.Success:
		return append(notes, attemptText(*p.Last))
	case p.LastFailure != nil:
		return append(notes, withDetail("last failed "+s.ago(p.LastFailure.Time), attemptText(*p.LastFailure)))
	default:
		return notes
	}
}

func attemptText(a status.Attempt) string {
	return cmp.Or(a.Message, string(a.Reason))
}

func (s *description) writeRestarts() {
	if len(s.Restarts) == 0 {
		return
	}
	s.heading("Restarts" + selection("latest", shownRestarts, len(s.Restarts)))
	shown := latest(s.Restarts, shownRestarts)
	for i, r := range shown {
		s.line(1, withDetail(fmt.Sprintf("%s: %s %s, %s", s.ago(r.Time), r.Container, restartCause(r), exitCode(r.ExitCode)), r.Message))
		if i == len(shown)-1 {
			s.writeAttempts(r.Attempts)
		} else if n := len(r.Attempts); n > 0 {
			s.line(2, attemptText(r.Attempts[n-1]))
		}
	}
}

func (s *description) writeAttempts(attempts []status.Attempt) {
	if hidden := len(attempts) - shownAttempts; hidden > 0 {
		s.line(2, plural(hidden, "earlier attempt", "earlier attempts")+", then:")
	}
	var rows [][]string
	for _, a := range latest(attempts, shownAttempts) {
		rows = append(rows, []string{s.ago(a.Time), string(a.Reason), latency(a.DurationSeconds), a.Message})
	}
	s.table(2, rows, nil)
}

func (s *description) writeEvents() {
	if len(s.Events) == 0 {
		return
	}
	events := slices.Clone(s.Events)
	slices.SortStableFunc(events, func(a, b status.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp) })
	rows := [][]string{{"Type", "Reason", "Age", "Container", "Message"}}
	for _, e := range latest(events, shownEvents) {
		when := age(s.Agent.Time.Sub(e.LastTimestamp))
		if e.Count > 1 {
			when += fmt.Sprintf(" (x%d over %s)", e.Count, age(s.Agent.Time.Sub(e.FirstTimestamp)))
		}
		rows = append(rows, []string{string(e.Type), e.Reason, when, e.Container, e.Message})
	}
	s.heading("Events" + selection("latest", shownEvents, len(events)))
	s.table(1, rows, nil)
}

// writeEvidence shows the latest evidence, even if a restart that left none has come since.
func (s *description) writeEvidence() {
	for _, r := range slices.Backward(s.Restarts) {
		if r.Evidence == "" {
			continue
		}
		s.heading(fmt.Sprintf("Evidence from the restart of %s, %s", r.Container, s.ago(r.Time)))
		for line := range strings.Lines(r.Evidence) {
			// Stack traces give indentation a meaning, and OneLine would trim it.
			line = expandTabs(line)
			if text := safetext.OneLine(line); text != "" {
				indent := len(line) - len(strings.TrimLeft(line, " "))
				s.out.WriteString("  " + line[:indent] + text)
			}
			s.out.WriteString("\n")
		}
		return
	}
}

// expandTabs keeps the columns that a terminal would have shown.
func expandTabs(line string) string {
	const tabStop = 8
	var expanded []rune
	for _, r := range line {
		if r == '\t' {
			expanded = append(expanded, slices.Repeat([]rune{' '}, tabStop-len(expanded)%tabStop)...)
		} else {
			expanded = append(expanded, r)
		}
	}
	return string(expanded)
}

// selection is the remark for the heading of a list that has been cut.
func selection(which string, limit, total int) string {
	if total <= limit {
		return ""
	}
	return fmt.Sprintf(" (%s %d of %d)", which, limit, total)
}

func (s *description) heading(title string) {
	s.out.WriteString("\n")
	s.line(0, title+":")
}

func (s *description) line(depth int, text string) {
	s.out.WriteString(strings.Repeat("  ", depth) + brief(text) + "\n")
}

// table writes aligned rows. Notes go below the row whose index they have.
func (s *description) table(depth int, rows [][]string, notes map[int][]string) {
	for _, row := range rows {
		for i, cell := range row {
			row[i] = brief(cell)
		}
	}
	var widths columns
	widths.fit(rows...)
	for i, row := range rows {
		s.out.WriteString(strings.Repeat("  ", depth) + widths.line(row, 2))
		for _, note := range notes[i] {
			s.line(depth+1, note)
		}
	}
}

func brief(text string) string { return safetext.Shorten(safetext.OneLine(text), shownBytes) }

func latest[T any](list []T, n int) []T { return list[max(len(list)-n, 0):] }
