// Package render writes status documents for a terminal. All text that it writes is printable.
package render

import (
	"io"

	"github.com/probe-agent/probe-agent/internal/status"
)

const tableGap = 3

// WriteTable writes a header and the pod's row, as `kubectl get pod` does.
func WriteTable(w io.Writer, d *status.Document) error {
	table := RowWriter{w: w}
	return table.WriteRow(Summarize(d))
}

// RowWriter writes a table a row at a time, as a watch needs.
type RowWriter struct {
	w       io.Writer
	columns columns
	started bool
}

// NewRowWriter returns a writer whose columns leave room for the rows to come.
func NewRowWriter(w io.Writer) *RowWriter {
	table := &RowWriter{w: w}
	table.columns.fit(Row{Status: "Init:" + status.CrashLoopBackOff, Restarts: 100, RestartAge: "9m59s"}.cells())
	return table
}

// WriteRow writes a row, after the header if it is the first.
func (t *RowWriter) WriteRow(row Row) error {
	header, cells := []string{"NAME", "READY", "STATUS", "RESTARTS", "AGE"}, row.cells()
	t.columns.fit(header, cells)
	text := t.columns.line(cells, tableGap)
	if !t.started {
		text = t.columns.line(header, tableGap) + text
		t.started = true
	}
	_, err := io.WriteString(t.w, text)
	return err
}
