package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
	"go.uber.org/zap"
)

// settleTime is how long files must stay as they are before they are read, so that none is read half written.
const settleTime = 200 * time.Millisecond

// reloader calls reload, never twice at once, on request and when one of its files changes.
type reloader struct {
	files     []string
	log       *zap.Logger
	reload    func()
	requested chan struct{}
	// watcher is nil if there is nothing to watch, or no way to.
	watcher *fsnotify.Watcher
	seen    []os.FileInfo
}

func newReloader(files []string, log *zap.Logger, reload func()) *reloader {
	r := &reloader{files: files, log: log, reload: reload, requested: make(chan struct{}, 1)}
	if len(files) == 0 {
		return r
	}
	var err error
	if r.watcher, err = fsnotify.NewWatcher(); err != nil {
		log.Warn("cannot watch the files; send SIGHUP to reload", zap.Error(err))
		return r
	}
	r.watch()
	r.changed()
	return r
}

func (r *reloader) request() {
	select {
	case r.requested <- struct{}{}:
	default:
	}
}

func (r *reloader) run(ctx context.Context) {
	var (
		events   <-chan fsnotify.Event
		overruns <-chan error
		settled  <-chan time.Time
	)
	if r.watcher != nil {
		defer r.watcher.Close()
		events, overruns = r.watcher.Events, r.watcher.Errors
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-settled:
			r.request()
		case <-r.requested:
			r.watch()
			r.reload()
		case <-events:
		case <-overruns:
		}
		// An event only says when to look: most are about a file's neighbours.
		if r.watcher != nil && r.changed() {
			settled = time.After(settleTime)
		}
	}
}

// changed compares the files, behind any links, with how they were at the last call.
func (r *reloader) changed() bool {
	before := r.seen
	r.seen = make([]os.FileInfo, len(r.files))
	for i, file := range r.files {
		r.seen[i], _ = os.Stat(file) // nil for one that is gone
	}
	return !slices.EqualFunc(before, r.seen, func(a, b os.FileInfo) bool {
		return a == nil && b == nil || a != nil && b != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
	})
}

// watch covers the ways in which a file changes: it is written, perhaps from outside a bind mount; it
// is replaced, as editors do; or a link on the way to it is, as for a ConfigMap.
func (r *reloader) watch() {
	if r.watcher == nil {
		return
	}
	var wanted []string
	for _, file := range r.files {
		file, _ = filepath.Abs(file)
		wanted = append(wanted, filepath.Dir(file))
		for path := file; path != filepath.Dir(path); path = filepath.Dir(path) {
			if _, err := os.Readlink(path); err == nil {
				wanted = append(wanted, filepath.Dir(path))
			}
		}
		if target, err := filepath.EvalSymlinks(file); err == nil {
			wanted = append(wanted, target, filepath.Dir(target))
		}
	}
	for _, path := range r.watcher.WatchList() {
		if !slices.Contains(wanted, path) {
			_ = r.watcher.Remove(path) // it may have gone by itself
		}
	}
	for _, path := range wanted {
		if err := r.watcher.Add(path); err != nil {
			r.log.Warn("cannot watch for changes; send SIGHUP to reload", zap.String("path", path), zap.Error(err))
		}
	}
}
