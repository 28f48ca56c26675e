package child

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/probe-agent/probe-agent/internal/runtimes"
)

// Output travels in frames: a kind, a run's number, a length, and then that many bytes.
const headerSize = 1 + 4 + 4

type frameKind byte

const (
	// These hold whole lines, as the user is to see them.
	stdoutLines frameKind = iota
	stderrLines
	// runBegins holds a container's name. That run's bytes follow as they came, until an empty frame.
	runBegins
	runStdout
	runStderr
)

// framer is the child's end of the output.
type framer struct {
	mu   sync.Mutex
	out  io.Writer
	runs atomic.Uint32
}

func newFramer(out io.Writer) *framer { return &framer{out: out} }

func (f *framer) attach(options *runtimes.LocalOptions, setup Setup) {
	options.Stdout, options.Stderr = stream{f, stdoutLines, 0}, stream{f, stderrLines, 0}
	name, lone := setup.Pod.Name, len(setup.Pod.AllContainers()) == 1
	options.Prefix = func(container string) string {
		switch {
		case !setup.Prefix:
			return ""
		case lone:
			return "[" + name + "] "
		default:
			return "[" + name + "/" + container + "] "
		}
	}
	if setup.Record {
		options.Sink = f.beginRun
	}
}

func (f *framer) beginRun(container string) (stdout, stderr io.WriteCloser) {
	run := f.runs.Add(1)
	_ = f.send(runBegins, run, []byte(container)) // the next write fails too
	return stream{f, runStdout, run}, stream{f, runStderr, run}
}

func (f *framer) send(kind frameKind, run uint32, data []byte) error {
	header := binary.BigEndian.AppendUint32(append(make([]byte, 0, headerSize), byte(kind)), run)
	frame := net.Buffers{binary.BigEndian.AppendUint32(header, uint32(len(data))), data}
	f.mu.Lock()
	defer f.mu.Unlock()
	_, err := frame.WriteTo(f.out)
	return err
}

type stream struct {
	framer *framer
	kind   frameKind
	run    uint32
}

func (s stream) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	return len(data), s.framer.send(s.kind, s.run, data)
}

func (s stream) Close() error { return s.framer.send(s.kind, s.run, nil) }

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

// Output is where a pod's output goes.
type Output struct {
	Stdout, Stderr *Outlet
	// Record takes each run's own bytes. It is needed with Settings.Record.
	Record func(container string) (stdout, stderr io.WriteCloser)
}

type runStream struct {
	kind frameKind
	run  uint32
}

// copyFrom passes frames on until they end.
func (o Output) copyFrom(conn io.Reader, abandoned <-chan struct{}) {
	// usualFrame is as much as a pod keeps between frames, and longestFrame is above the longest line.
	const usualFrame, longestFrame = 64 << 10, 8 << 20
	records := map[runStream]io.WriteCloser{}
	defer func() {
		for _, record := range records {
			record.Close()
		}
	}()
	from := bufio.NewReader(conn)
	var header [headerSize]byte
	var data []byte
	for {
		if _, err := io.ReadFull(from, header[:]); err != nil {
			return
		}
		id := runStream{frameKind(header[0]), binary.BigEndian.Uint32(header[1:])}
		length := int(min(binary.BigEndian.Uint32(header[5:]), longestFrame))
		data = slices.Grow(data[:0], length)[:length]
		if _, err := io.ReadFull(from, data); err != nil {
			return
		}
		switch record := records[id]; {
		case id.kind == stdoutLines:
			o.Stdout.write(data, abandoned)
		case id.kind == stderrLines:
			o.Stderr.write(data, abandoned)
		case id.kind == runBegins:
			records[runStream{runStdout, id.run}], records[runStream{runStderr, id.run}] = o.Record(string(data))
		case record == nil:
		case length == 0:
			record.Close()
			delete(records, id)
		default:
			_, _ = record.Write(data) // the store reports its own trouble
		}
		if cap(data) > usualFrame {
			data = nil
		}
	}
}
