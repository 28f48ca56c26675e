package pod

import (
	"slices"
	"strings"
	"time"

	"github.com/probe-agent/probe-agent/internal/safetext"
	"github.com/probe-agent/probe-agent/internal/status"
)

const (
	maxEvents = 100
	// From the tenth different message for one reason within the window, Kubernetes folds them into one.
	maxSimilarEvents = 9
	similarityWindow = 10 * time.Minute
	combinedPrefix   = "(combined from similar events): "
)

// eventLog is ordered by latest occurrence.
type eventLog []status.Event

// Locked.
func (c *container) event(eventType status.EventType, reason, message string) {
	now := time.Now().UTC()
	c.pod.events.add(status.Event{
		Type: eventType, Reason: reason, Container: c.spec.Name, Count: 1,
		Message: safetext.Shorten(message, messageLimit), FirstTimestamp: now, LastTimestamp: now,
	})
}

// Locked: warn is a Warning event that is also logged.
func (c *container) warn(reason, message string) {
	c.event(status.EventWarning, reason, message)
	c.log.Warn(safetext.OneLine(message))
}

func (l *eventLog) add(event status.Event) {
	same, combined, similar := -1, -1, 0
	for i, old := range *l {
		switch recent := event.LastTimestamp.Sub(old.LastTimestamp) < similarityWindow; {
		case old.Container != event.Container || old.Reason != event.Reason || old.Type != event.Type:
		case old.Message == event.Message:
			same = i
		case strings.HasPrefix(old.Message, combinedPrefix):
			if combined = i; recent {
				similar += maxSimilarEvents // folding goes on until the window has been quiet
			}
		case recent:
			similar++
		}
	}
	if same < 0 && similar >= maxSimilarEvents {
		same, event.Message = combined, combinedPrefix+event.Message
	}
	if same >= 0 {
		event.Count, event.FirstTimestamp = (*l)[same].Count+1, (*l)[same].FirstTimestamp
		*l = slices.Delete(*l, same, same+1)
	}
	*l = appendBounded(*l, maxEvents, event)
}
