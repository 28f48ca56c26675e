package child

import (
	"bufio"
	"encoding/binary"
	"io"
	"os"
	"sync/atomic"
	"time"
)

const (
	// stallTime is how long an ended pod's output waits for a stream that takes nothing.
	stallTime = 2 * time.Second
	// mostHeld is how many bytes of an ended pod's output may wait. It is well above what its pipes and socket hold.
	mostHeld = 16 << 20
	// longestFrame is above the longest line.
	longestFrame = 8 << 20
)

// outlet is a stream that all pods share. It keeps their lines whole, and while it is full it holds the apps up, as it would without `up`.
type outlet struct {
	// lines has no buffer, so a send returns only once all earlier ones are written.
	lines  chan []byte
	writes atomic.Uint64
}

// newOutlet starts a goroutine for the life of the process, since nothing can end a write that blocks.
func newOutlet(out io.Writer) *outlet {
	o := &outlet{lines: make(chan []byte)}
	go func() {
		for lines := range o.lines {
			if len(lines) > 0 {
				_, _ = out.Write(lines) // a closed stream loses them
				o.writes.Add(1)
			}
		}
	}()
	return o
}

// offer waits its turn for as long as the stream is being read.
func (o *outlet) offer(lines []byte, abandoned <-chan struct{}) (taken bool) {
	for {
		writes := o.writes.Load()
		select {
		case o.lines <- lines:
			return true
		case <-abandoned:
			return false
		case <-time.After(stallTime):
			if o.writes.Load() == writes {
				return false
			}
		}
	}
}

// Output is where pods' lines go.
type Output struct{ stdout, stderr *outlet }

// NewOutput makes the Output of a process.
func NewOutput(stdout, stderr *os.File) Output {
	first, _ := stdout.Stat()
	second, _ := stderr.Stat()
	if os.SameFile(first, second) {
		both := newOutlet(stderr) // the log goes there too, and a file's own lock keeps it out of a long line
		return Output{both, both}
	}
	return Output{newOutlet(stdout), newOutlet(stderr)}
}

// backlog is what an outlet has yet to take from a pod that has ended.
type backlog struct {
	lines         [][]byte
	held, dropped int
}

// copyFrom passes frames on until they end. Once the pod has ended it waits for no outlet, since the child
// would give up on its last output, and the records are behind it. It returns what is left for those that it used.
func (o Output) copyFrom(conn io.Reader, records *records, podEnded <-chan struct{}) map[*outlet]*backlog {
	from, left := bufio.NewReader(conn), map[*outlet]*backlog{}
	for {
		id, data, err := readFrame(from)
		switch {
		case err != nil:
			return left
		case id.kind != stdoutLines && id.kind != stderrLines:
			records.write(id, data)
			continue
		}
		to := [...]*outlet{stdoutLines: o.stdout, stderrLines: o.stderr}[id.kind]
		if left[to] == nil {
			left[to] = &backlog{}
		}
		left[to].pass(data, to, podEnded)
	}
}

func readFrame(from io.Reader) (id streamID, data []byte, err error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(from, header[:]); err != nil {
		return id, nil, err
	}
	data = make([]byte, min(binary.BigEndian.Uint32(header[5:]), longestFrame))
	_, err = io.ReadFull(from, data)
	return streamID{frameKind(header[0]), binary.BigEndian.Uint32(header[1:])}, data, err
}

func (b *backlog) pass(lines []byte, to *outlet, podEnded <-chan struct{}) {
	if b.held == 0 {
		select {
		case to.lines <- lines:
			return
		case <-podEnded:
		}
	}
	if b.held += len(lines); b.held > mostHeld {
		b.dropped += len(lines)
	} else {
		b.lines = append(b.lines, lines)
	}
}

// flush returns once all is written, or with the number of bytes that never will be.
func (b *backlog) flush(to *outlet, abandoned <-chan struct{}) (dropped int) {
	flowing := true
	for _, lines := range append(b.lines, nil) { // the last only waits for the others
		if flowing = flowing && to.offer(lines, abandoned); !flowing {
			b.dropped += len(lines)
		}
	}
	return b.dropped
}
