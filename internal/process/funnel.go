package process

import (
	"bufio"
	"errors"
	"io"
	"os"
	"sync"
	"time"
)

const (
	// longestLine is where a line is broken, so that one without an end costs no more.
	longestLine = 16 << 10
	flushTime   = time.Second
)

// Funnel merges the output of several processes into one stream, line by line, each with its prefix.
// A full stream holds the processes up, as it would without the Funnel. A closed one loses their lines.
type Funnel struct {
	mu      sync.Mutex // keeps lines whole
	out     io.Writer
	inlets  []*os.File
	copying sync.WaitGroup
}

// NewFunnel makes a Funnel into out.
func NewFunnel(out io.Writer) *Funnel { return &Funnel{out: out} }

// Inlet returns a file for processes to write to. The Funnel owns it.
func (f *Funnel) Inlet(prefix string) (*os.File, error) {
	reader, writer, err := newOutputPipe()
	if err != nil {
		return nil, err
	}
	f.inlets = append(f.inlets, writer)
	f.copying.Go(func() {
		defer reader.Close()
		f.copyLines(prefix, bufio.NewReaderSize(reader, longestLine))
	})
	return writer, nil
}

func (f *Funnel) copyLines(prefix string, from *bufio.Reader) {
	prefixed := []byte(prefix)
	for broken := false; ; {
		line, err := from.ReadSlice('\n')
		onlyItsEnd := broken && string(line) == "\n"
		broken = errors.Is(err, bufio.ErrBufferFull)
		if len(line) > 0 && !onlyItsEnd {
			prefixed = append(prefixed[:len(prefix)], line...)
			if err != nil {
				prefixed = append(prefixed, '\n')
			}
			f.mu.Lock()
			_, _ = f.out.Write(prefixed)
			f.mu.Unlock()
		}
		if err != nil && !broken {
			return
		}
	}
}

// Close passes on what is left, but does not wait long for a stream that nobody reads.
func (f *Funnel) Close() {
	for _, inlet := range f.inlets {
		inlet.Close()
	}
	flushed := make(chan struct{})
	go func() {
		f.copying.Wait()
		close(flushed)
	}()
	select {
	case <-flushed:
	case <-time.After(flushTime):
	}
}
