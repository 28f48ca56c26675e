package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/probe-agent/probe-agent/e2e/kubelet/journal"
)

const (
	killed = "SIGKILL"
	// silence is how long a process has not beaten when it is taken for dead.
	silence = 3 * time.Second
)

// tell turns a journal into a story: the last beat of a run that never exits becomes its SIGKILL, and
// the other beats go.
func tell(entries []journal.Entry, end time.Time) (story []journal.Entry) {
	exited := map[string]bool{}
	for i, entry := range entries {
		if entry.Text != journal.Beat {
			exited[entry.Container] = isExit(entry.Text)
			story = append(story, entry)
			continue
		}
		next := slices.IndexFunc(entries[i+1:], func(e journal.Entry) bool { return e.Container == entry.Container })
		last := next < 0 && end.Sub(entry.Time) > silence || next >= 0 && entries[i+1+next].Text == journal.Start
		if last && !exited[entry.Container] {
			entry.Text = killed
			story = append(story, entry)
		}
	}
	return story
}

func isExit(text string) bool { return strings.HasPrefix(text, journal.Exit) }

// addStory lists what each container went through, and times its stops and its restarts.
func (d description) addStory(story []journal.Entry, ordered bool) {
	previous, runs := map[string]journal.Entry{}, map[string]int{}
	for _, entry := range story {
		c, before := entry.Container, previous[entry.Container]
		d.add(c+" story", entry.Text)
		if ordered {
			d.add("order", c+" "+entry.Text)
		}
		name, length := fmt.Sprintf("%s run %d: %s to %s", c, runs[c], before.Text, entry.Text), entry.Time.Sub(before.Time)
		switch {
		case entry.Text == journal.Start:
			if runs[c]++; runs[c] > 1 {
				d.intervals[name] = interval{length: length, restart: true}
			}
		case entry.Text == killed, entry.Text == journal.Term && before.Text == "preStop":
			d.intervals[name] = interval{length: length}
		}
		previous[c] = entry
	}
}
