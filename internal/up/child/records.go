package child

import (
	"io"
	"sync"
)

type streamID struct {
	kind frameKind
	run  uint32
}

// records brings together a run's announcement and its frames, which come by different sockets.
type records struct {
	mu        sync.Mutex
	announced *sync.Cond
	// latest is the last run to have been announced. No more will be once over is set.
	latest uint32
	over   bool
	open   map[streamID]io.WriteCloser
}

func newRecords() *records {
	r := &records{open: map[streamID]io.WriteCloser{}}
	r.announced = sync.NewCond(&r.mu)
	return r
}

func (r *records) begin(announced run, observer Observer) {
	// Frames wait behind an output that nobody reads, while restarts go on.
	const mostOpen = 256
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.open) < mostOpen {
		r.open[streamID{runStdout, announced.ID}], r.open[streamID{runStderr, announced.ID}] = observer.Output(announced.Container)
	}
	r.latest = announced.ID
	r.announced.Broadcast()
}

// write closes the stream if there is no data.
func (r *records) write(id streamID, data []byte) {
	r.mu.Lock()
	for r.latest < id.run && !r.over {
		r.announced.Wait()
	}
	record := r.open[id]
	if len(data) == 0 {
		delete(r.open, id)
	}
	r.mu.Unlock()
	switch {
	case record == nil:
	case len(data) == 0:
		record.Close()
	default:
		_, _ = record.Write(data) // the store reports its own trouble
	}
}

func (r *records) endAnnouncements() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.over = true
	r.announced.Broadcast()
}

// close follows the last write and the last announcement.
func (r *records) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for !r.over {
		r.announced.Wait()
	}
	for _, record := range r.open {
		record.Close()
	}
}
