package process

import (
	"bytes"
	"fmt"
	"io"
	"os"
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
