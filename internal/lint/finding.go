package lint

import (
	"errors"
	"fmt"

	"github.com/probe-agent/probe-agent/internal/safetext"
	"github.com/probe-agent/probe-agent/internal/spec"
)

// Severity says how much a finding matters. A greater one matters more.
type Severity int

// The severities.
const (
	// Note is a matter of taste, or depends on what the manifest cannot show.
	Note Severity = iota
	// Warning is something that a maintainer would want to mend.
	Warning
	// Error is something that cannot work.
	Error
)

func (s Severity) String() string { return [...]string{"note", "warning", "error"}[s] }

// ParseSeverity reads what String writes.
func ParseSeverity(name string) (Severity, error) {
	for s := Note; s <= Error; s++ {
		if s.String() == name {
			return s, nil
		}
	}
	return 0, errors.New("must be note, warning or error")
}

// Finding is one rule's remark on one field.
type Finding struct {
	Rule     string
	Severity Severity
	Origin   spec.Origin

	Workload, Container string
	// Message says what follows from the setting, and Mend what to do about it.
	Message, Mend string
}

// String is the whole finding on one line that is safe for a terminal.
func (f Finding) String() string {
	return safetext.OneLine(fmt.Sprintf("%s: %s: %s; %s [%s]", f.Origin.Position, f.subject(), f.Message, f.Mend, f.Rule))
}

func (f Finding) subject() string { return f.Workload + ", container " + f.Container }
