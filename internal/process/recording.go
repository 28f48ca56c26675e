package process

import (
	"bytes"
	"io"
	"os"
	"sync"
	"time"
)

// tailSize is how much of the end of a run's output is kept.
const tailSize = 4096

// Recording carries one run's standard output and error into Funnels, and keeps their end.
type Recording struct {
	// Stdout and Stderr are for the command.
	Stdout, Stderr *os.File
	readers        [2]*os.File

	tail      tail
	drained   chan struct{}
	abandoned chan struct{}
	waited    sync.Once
}

// NewRecording makes the pipes. The caller starts the command, and then calls Begin or Abandon.
func NewRecording() (r *Recording, err error) {
	r = &Recording{drained: make(chan struct{}), abandoned: make(chan struct{})}
	if r.readers[0], r.Stdout, err = newOutputPipe(); err == nil {
		r.readers[1], r.Stderr, err = newOutputPipe()
	}
	if err != nil {
		r.Abandon()
		return nil, err
	}
	return r, nil
}

// Begin passes on standard output and error, in that order. A sink that is not nil gets its stream's
// bytes as they came, and is closed at the stream's end.
func (r *Recording) Begin(funnels [2]*Funnel, format Format, sinks [2]io.WriteCloser) {
	r.Stdout.Close()
	r.Stderr.Close()
	var streams sync.WaitGroup
	for i, reader := range r.readers {
		streams.Go(func() {
			tap := io.Writer(&r.tail)
			if sinks[i] != nil {
				defer sinks[i].Close()
				tap = io.MultiWriter(tap, sinks[i])
			}
			funnels[i].copy(reader, format, tap, r.abandoned)
		})
	}
	go func() {
		streams.Wait()
		close(r.drained)
	}()
}

// Drained is closed once every writer has gone and all is passed on.
func (r *Recording) Drained() <-chan struct{} { return r.drained }

// Flush waits for Drained, but not long, and only the first time: a descendant may hold the pipes, or
// nobody may be reading.
func (r *Recording) Flush() {
	r.waited.Do(func() {
		select {
		case <-r.drained:
		case <-time.After(flushTime):
		}
	})
}

// Abandon drops what has not been passed on.
func (r *Recording) Abandon() {
	close(r.abandoned)
	for _, file := range []*os.File{r.Stdout, r.Stderr, r.readers[0], r.readers[1]} {
		file.Close()
	}
}

// Tail is the last lines of both streams.
func (r *Recording) Tail() string { return r.tail.lines() }

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// One byte more tells whether the first line is whole.
	const size = tailSize + 1
	end := data[max(0, len(data)-size):]
	if excess := len(t.kept) + len(end) - size; excess > 0 {
		t.kept = t.kept[:copy(t.kept, t.kept[excess:])]
	}
	t.kept = append(t.kept, end...)
	return len(data), nil
}

// lines leaves out a first line that is cut, unless there is no other.
func (t *tail) lines() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.kept) <= tailSize {
		return string(t.kept)
	}
	if _, rest, _ := bytes.Cut(t.kept, []byte("\n")); len(rest) > 0 {
		return string(rest)
	}
	return string(t.kept[1:])
}
