package main

import (
	"os"
	"path/filepath"
	"strings"
)

// fileStates has what is behind each name and its links, or nil for a file that is gone.
type fileStates map[string]os.FileInfo

func statFiles(files []string) fileStates {
	states := fileStates{}
	for _, file := range files {
		states[file], _ = os.Stat(file)
	}
	return states
}

func sameState(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

// placesToWatch covers the ways in which a file changes: it is written, perhaps from outside a bind
// mount; it is replaced, as editors do; a link on the way to it is, as for a ConfigMap; or it comes back.
func placesToWatch(file string) (places []string) {
	const maxLinks = 40 // as in Linux
	file, _ = filepath.Abs(file)
	reached, ahead := "/", strings.Split(file, "/")
	for len(ahead) > 0 && len(places) < maxLinks {
		next := filepath.Join(reached, ahead[0])
		ahead = ahead[1:]
		if target, err := os.Readlink(next); err == nil {
			places, ahead = append(places, reached), append(strings.Split(target, "/"), ahead...)
			if filepath.IsAbs(target) {
				reached = "/"
			}
		} else if _, err := os.Stat(next); err == nil {
			reached = next
		} else {
			return append(places, reached)
		}
	}
	return append(places, reached, filepath.Dir(reached))
}
