package agent

import (
	"errors"
	"os"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"
)

// Each case changes the way to a missing file just after the reloader chose where to watch, so that no event tells of it.
func TestReloadNoticesAChangeWhileWatchesAreSet(t *testing.T) {
	t.Parallel()
	type change func(dir string) error
	nothing := func(string) error { return nil }
	for name, meanwhile := range map[string]struct{ beforeWatching, afterWatching change }{
		"a directory is made": {
			func(dir string) error { return os.Mkdir(dir+"/etc/app", 0o755) },
			nothing,
		},
		"a link is made": {
			func(dir string) error {
				return errors.Join(os.Mkdir(dir+"/release", 0o755), os.Symlink("../release", dir+"/etc/app"))
			},
			nothing,
		},
		"a directory goes and comes back": {
			func(dir string) error { return os.Remove(dir + "/etc") },
			func(dir string) error { return os.Mkdir(dir+"/etc", 0o755) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			if err := os.Mkdir(dir+"/etc", 0o755); err != nil {
				t.Fatal(err)
			}
			files, loads := []string{dir + "/etc/app/pod.yaml"}, make(chan struct{}, 1)
			r := (&Agent{Log: zap.NewNop()}).NewReloader(files, StatFiles(files), func() error {
				select {
				case loads <- struct{}{}:
				default:
				}
				return nil
			})
			walks, walkedAgain := 0, make(chan struct{})
			r.places = func(file string) []string {
				var err error
				if walks++; walks == 2 {
					err = meanwhile.afterWatching(dir)
				}
				places := placesToWatch(file)
				switch walks {
				case 1:
					err = meanwhile.beforeWatching(dir)
				case 3:
					close(walkedAgain)
				}
				if err != nil {
					t.Error(err)
				}
				return places
			}
			var running sync.WaitGroup
			running.Go(func() { r.Run(t.Context()) })
			t.Cleanup(running.Wait)

			await := func(what string, done <-chan struct{}) {
				select {
				case <-done:
				case <-time.After(20 * time.Second):
					t.Fatal("gave up waiting for", what)
				}
			}
			await("the watches to be set again", walkedAgain)
			if err := errors.Join(os.MkdirAll(dir+"/etc/app", 0o755), os.WriteFile(files[0], []byte("new"), 0o644)); err != nil {
				t.Fatal(err)
			}
			await("a reload", loads)
		})
	}
}
