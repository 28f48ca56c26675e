package child

import (
	"bufio"
	"encoding/binary"
	"io"
	"slices"
	"sync"
)

// Outlet is a stream that all pods share. It keeps their lines whole.
type Outlet struct {
	out  io.Writer
	turn chan struct{}
}

// NewOutlet makes an Outlet. While out is full it holds the apps up, as it would without `up`.
func NewOutlet(out io.Writer) *Outlet { return &Outlet{out: out, turn: make(chan struct{}, 1)} }

// write drops the lines if it is still waiting for its turn when abandoned is closed.
func (o *Outlet) write(lines []byte, abandoned <-chan struct{}) {
	select {
	case o.turn <- struct{}{}:
		_, _ = o.out.Write(lines) // a closed stream loses them
		<-o.turn
	case <-abandoned:
	}
}

// Output is where pods' lines go.
type Output struct{ Stdout, Stderr *Outlet }

// copyFrom passes frames on until they end.
func (o Output) copyFrom(conn io.Reader, records *records, abandoned <-chan struct{}) {
	// usualFrame is as much as a pod keeps between frames, and longestFrame is above the longest line.
	const usualFrame, longestFrame = 64 << 10, 8 << 20
	from := bufio.NewReader(conn)
	var header [headerSize]byte
	var data []byte
	for {
		if _, err := io.ReadFull(from, header[:]); err != nil {
			return
		}
		id := streamID{frameKind(header[0]), binary.BigEndian.Uint32(header[1:])}
		length := int(min(binary.BigEndian.Uint32(header[5:]), longestFrame))
		data = slices.Grow(data[:0], length)[:length]
		if _, err := io.ReadFull(from, data); err != nil {
			return
		}
		switch id.kind {
		case stdoutLines:
			o.Stdout.write(data, abandoned)
		case stderrLines:
			o.Stderr.write(data, abandoned)
		default:
			records.write(id, data)
		}
		if cap(data) > usualFrame {
			data = nil
		}
	}
}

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
