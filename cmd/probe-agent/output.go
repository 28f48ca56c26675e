package main

import (
	"io"
	"os"

	"github.com/probe-agent/probe-agent/internal/safetext"
)

func writeJSON[T any](w io.Writer, value T) error { return safetext.WriteJSON(w, value, "  ") }

func isTerminal(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && os.Getenv("TERM") != "dumb"
}
