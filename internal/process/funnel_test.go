package process

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
)

func mustInlet(t *testing.T, f *Funnel, prefix string) *os.File {
	t.Helper()
	inlet, err := f.Inlet(prefix)
	if err != nil {
		t.Fatal(err)
	}
	return inlet
}

// finish is Close without its time limit.
func finish(f *Funnel) {
	f.Close()
	f.copying.Wait()
}

func TestFunnelPrefixesLines(t *testing.T) {
	long := strings.Repeat("x", longestLine)
	for name, c := range map[string]struct{ in, want string }{
		"nothing":            {"", ""},
		"empty line":         {"a\n\nb\n", "> a\n> \n> b\n"},
		"no last newline":    {"a\nb", "> a\n> b\n"},
		"too long":           {long + "y\n", "> " + long + "\n> y\n"},
		"exactly the length": {long + "\n\n", "> " + long + "\n> \n"},
	} {
		var out bytes.Buffer
		f := NewFunnel(&out)
		if _, err := mustInlet(t, f, "> ").WriteString(c.in); err != nil {
			t.Fatal(err)
		}
		if finish(f); out.String() != c.want {
			t.Errorf("%s: got %q", name, strings.ReplaceAll(out.String(), long, "…"))
		}
	}
}

func TestFunnelKeepsLinesWholeAndInOrder(t *testing.T) {
	const lines = 500
	var out bytes.Buffer
	f := NewFunnel(&out)
	var writers sync.WaitGroup
	for _, name := range []string{"a", "b", "c"} {
		inlet := mustInlet(t, f, name+" ")
		writers.Go(func() {
			for i := range lines {
				fmt.Fprint(inlet, name)
				fmt.Fprintln(inlet, i)
			}
		})
	}
	writers.Wait()
	finish(f)
	seen := map[string]int{}
	for line := range strings.Lines(out.String()) {
		name := line[:1]
		if want := fmt.Sprintf("%s %s%d\n", name, name, seen[name]); line != want {
			t.Fatalf("got %q, want %q", line, want)
		}
		seen[name]++
	}
	if seen["a"] != lines || seen["b"] != lines || seen["c"] != lines {
		t.Errorf("got %v", seen)
	}
}

func TestFunnelSparesWritersAClosedStream(t *testing.T) {
	reader, closed := io.Pipe()
	reader.Close()
	f := NewFunnel(closed)
	defer f.Close()
	if _, err := mustInlet(t, f, "").WriteString(strings.Repeat("more than a pipe holds\n", 20000)); err != nil {
		t.Error(err)
	}
}

func TestFunnelClosesThoughNobodyReads(t *testing.T) {
	reader, unread := io.Pipe()
	defer reader.Close()
	f := NewFunnel(unread)
	fmt.Fprintln(mustInlet(t, f, ""), "line")
	closed := make(chan bool, 1)
	go func() {
		f.Close()
		closed <- true
	}()
	eventually(t, "Close to return", func() bool { return len(closed) > 0 })
}

func TestALongLineWithoutAPrefixPassesInOneWrite(t *testing.T) {
	line := `{"stack":"` + strings.Repeat("x", 1<<20) + "\"}\n"
	var writes []string
	w := lineWriter{emit: func(text []byte) { writes = append(writes, string(text)) }}
	for piece := range slices.Chunk([]byte("a\n"+line+"b\n"), readSize) {
		w.write(piece)
	}
	if !slices.Equal(writes, []string{"a\n", line, "b\n"}) || cap(w.buffer) > 4*readSize {
		t.Errorf("got %d writes, and %d bytes are kept", len(writes), cap(w.buffer))
	}
}

// However the bytes are cut, the same lines come out, and only a lone line makes a write larger than a batch.
func FuzzLineWriter(f *testing.F) {
	f.Add("a\n\nb", 1, uint16(1))
	f.Add("0123456789\n", 2000, uint16(5000))
	f.Add("x", 2*longestLine+1, uint16(longestLine))
	f.Fuzz(func(t *testing.T, text string, repeats int, cut uint16) {
		if repeats < 0 || repeats > 1<<16 || len(text)*repeats > 1<<17 {
			t.Skip()
		}
		text = strings.Repeat(text, repeats)
		var got, want bytes.Buffer
		for line := range bytes.Lines([]byte(text)) {
			for line, first := bytes.TrimSuffix(line, []byte("\n")), true; first || len(line) > 0; first = false {
				n := min(len(line), longestLine)
				fmt.Fprintf(&want, "> %s\n", line[:n])
				line = line[n:]
			}
		}
		w := lineWriter{prefix: "> ", emit: func(batch []byte) {
			if got.Write(batch); batch[len(batch)-1] != '\n' || len(batch) > batchSize && bytes.Count(batch, []byte("\n")) > 1 {
				t.Errorf("a write of %d bytes ends with %q", len(batch), batch[len(batch)-1])
			}
		}}
		for piece := range slices.Chunk([]byte(text), int(cut)+1) {
			w.write(piece)
		}
		if w.finish(); !bytes.Equal(got.Bytes(), want.Bytes()) {
			t.Errorf("got %d bytes, want %d", got.Len(), want.Len())
		}
	})
}
