package agent

import (
	"os"
	"testing"
)

func TestAFileIsBeingWrittenUntilItIsClosed(t *testing.T) {
	dir := t.TempDir()
	file, err := os.Create(dir + "/half.yaml")
	if err != nil {
		t.Fatal(err)
	}
	r := &Reloader{AwaitWriters: true, seen: StatFiles([]string{dir})}
	if !r.isBeingWritten() {
		t.Error("an open file is taken for finished")
	}
	if file.Close(); r.isBeingWritten() {
		t.Error("a closed file is taken for unfinished")
	}
}
