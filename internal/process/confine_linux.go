package process

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// confinement is what a thread gives up, for good, on behalf of its children.
type confinement struct {
	noNewPrivileges, noInheritable bool
	// ceiling has a bit for each capability that a child may come to hold.
	ceiling uint64
}

const noCeiling = ^uint64(0)

func (s Setting) confinement() confinement {
	c := confinement{noNewPrivileges: s.NoNewPrivileges, noInheritable: s.Credential != nil, ceiling: noCeiling}
	if s.capabilityCeiling != nil {
		c.noInheritable, c.ceiling = true, *s.capabilityCeiling
	}
	return c
}

// startConfined forks from a thread kept for the purpose where the command needs one. Privileges
// belong to a thread and are inherited from it, and the parent-death signal fires when that thread ends.
func (r *Reaper) startConfined(cmd *Command) (child *Child, err error) {
	sys := &syscall.SysProcAttr{}
	if cmd.DieWithAgent {
		sys.Pdeathsig = syscall.SIGKILL
	}
	limits := cmd.confinement()
	if !cmd.DieWithAgent && limits == (confinement{ceiling: noCeiling}) {
		return r.search(cmd, sys)
	}
	done := make(chan struct{})
	fork := func() {
		defer close(done)
		if err = limits.apply(cmd.runsAsRoot()); err != nil {
			return
		}
		// An app can keep a directory that its user could not walk to, so we do the walking.
		attachedAsOther := cmd.capabilityCeiling != nil && cmd.Credential != nil && cmd.Root == ""
		if attachedAsOther && unix.Unshare(unix.CLONE_FS) == nil && unix.Chdir(cmd.Dir) == nil {
			defer unix.Chdir("/") //nolint:errcheck // this only lets go of the app's mount
			cmd.Dir = ""
		}
		child, err = r.search(cmd, sys)
	}
	select {
	case r.forkingThread(limits) <- fork:
		<-done
		return child, err
	case <-r.closed:
		return nil, errors.New("the agent is ending")
	}
}

// forkingThreads maps a forkingThreadKey to the chan func() that its thread serves.
var forkingThreads sync.Map

type forkingThreadKey struct {
	*Reaper
	confinement
}

// forkingThread lasts until the Reaper closes. A new thread for each child would be fatal once the
// process limit is reached, since the Go runtime cannot be refused one.
func (r *Reaper) forkingThread(limits confinement) chan<- func() {
	key, forks := forkingThreadKey{r, limits}, make(chan func())
	if existing, found := forkingThreads.LoadOrStore(key, forks); found {
		return existing.(chan func())
	}
	go onDisposableThread(func() {
		defer forkingThreads.Delete(key)
		for {
			select {
			case fork := <-forks:
				fork()
			case <-r.closed:
				return
			}
		}
	})
	return forks
}

// onDisposableThread runs f on a thread that ends with the calling goroutine.
func onDisposableThread(f func()) {
	runtime.LockOSThread()
	if unix.Gettid() != unix.Getpid() {
		f()
		return
	}
	// The main thread never ends. Holding it makes the next goroutine take another.
	defer runtime.UnlockOSThread()
	locked := make(chan struct{})
	go onDisposableThread(func() {
		close(locked)
		f()
	})
	<-locked
}

// apply confines the calling thread. Doing so again changes nothing.
func (c confinement) apply(childIsRoot bool) error {
	if c.noInheritable {
		if err := dropInheritable(); err != nil {
			return fmt.Errorf("drop inheritable capabilities: %w", err)
		}
	}
	if c.ceiling != noCeiling && lowerBoundingSet(c.ceiling) != nil {
		// Without new privileges, only root keeps capabilities across exec, and no more than it holds.
		c.noNewPrivileges = true
		if childIsRoot && ownCapabilities()&^c.ceiling != 0 {
			return errors.New("the agent holds capabilities that the app lacks and cannot drop them; give it CAP_SETPCAP")
		}
	}
	if c.noNewPrivileges {
		if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
			return fmt.Errorf("forbid new privileges: %w", err)
		}
	}
	return nil
}

func (s Setting) runsAsRoot() bool {
	if s.Credential != nil {
		return s.Credential.Uid == 0
	}
	return unix.Geteuid() == 0
}
