package pod

import "sync/atomic"

// Queue carries events to a reader that may be slow. When it is full, new events are dropped and counted.
type Queue struct {
	events  chan Event
	dropped atomic.Uint64
}

// NewQueue makes a Queue with room for so many events.
func NewQueue(size int) *Queue { return &Queue{events: make(chan Event, size)} }

// Observe is an Observer.
func (q *Queue) Observe(e Event) {
	select {
	case q.events <- e:
	default:
		q.dropped.Add(1)
	}
}

// Events is never closed. Once Run has returned, it holds the last of the pod's life.
func (q *Queue) Events() <-chan Event { return q.events }

// Dropped counts the events for which there was no room.
func (q *Queue) Dropped() uint64 { return q.dropped.Load() }
