package lint

import (
	"fmt"
	"io"
	"strings"

	"github.com/probe-agent/probe-agent/internal/safetext"
)

// WriteText writes three lines for each finding, the first in the form that editors jump to, and a total.
func WriteText(w io.Writer, findings []Finding) error {
	var counts [Error + 1]int
	for _, f := range findings {
		counts[f.Severity]++
		heading := fmt.Sprintf("%s: %s: %s [%s]", f.Origin.Position, f.Severity, f.Subject(), f.Rule)
		if _, err := fmt.Fprintf(w, "%s\n    %s\n    fix: %s\n\n", safetext.OneLine(heading), safetext.OneLine(f.Message), safetext.OneLine(f.Mend)); err != nil {
			return err
		}
	}
	var totals []string
	for s := Error; s >= Note; s-- {
		if counts[s] == 1 {
			totals = append(totals, "1 "+s.String())
		} else if counts[s] > 1 {
			totals = append(totals, fmt.Sprintf("%d %ss", counts[s], s))
		}
	}
	if len(totals) == 0 {
		totals = []string{"no findings"}
	}
	_, err := fmt.Fprintln(w, strings.Join(totals, ", "))
	return err
}

// WriteJSON writes a list with an object for each finding.
func WriteJSON(w io.Writer, findings []Finding) error {
	type entry struct {
		Rule      string `json:"rule"`
		Severity  string `json:"severity"`
		File      string `json:"file"`
		Line      int    `json:"line"`
		Column    int    `json:"column"`
		Field     string `json:"field"`
		Workload  string `json:"workload"`
		Container string `json:"container"`
		Message   string `json:"message"`
		Fix       string `json:"fix"`
	}
	entries := make([]entry, len(findings))
	for i, f := range findings {
		o := f.Origin
		entries[i] = entry{f.Rule, f.Severity.String(), o.File, o.Line, o.Column, o.Field, f.Workload, f.Container, f.Message, f.Mend}
	}
	return safetext.WriteJSON(w, entries, "  ")
}
