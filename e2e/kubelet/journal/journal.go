// Package journal is the file in which a pod's processes write what happens to them.
package journal

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// The entries that have a fixed meaning.
const (
	Start = "start"
	Term  = "SIGTERM"
	// Exit is followed by the status.
	Exit = "exit "
	// Beat is written again and again after SIGTERM. The last one dates a SIGKILL.
	Beat = "beat"
)

// BeatInterval is the time between two beats.
const BeatInterval = 200 * time.Millisecond

const fileName = "journal.jsonl"

// Entry is one line.
type Entry struct {
	Time            time.Time
	Container, Text string
}

// Append adds an entry to the journal in dir. Several processes may do so at once.
func Append(dir, container, text string) error {
	file, err := os.OpenFile(filepath.Join(dir, fileName), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(Entry{time.Now(), container, text}), file.Close())
}

// Read gives the entries of the journal in dir, and none if nothing has been written.
func Read(dir string) (entries []Entry, err error) {
	file, err := os.Open(filepath.Join(dir, fileName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	for decoder := json.NewDecoder(file); decoder.More(); {
		var entry Entry
		if err := decoder.Decode(&entry); err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}
