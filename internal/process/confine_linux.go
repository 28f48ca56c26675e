package process

import (
	"errors"
	"fmt"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// startConfined forks from a thread of its own where the command needs one. Privileges belong to a
// thread and are inherited from it, and the parent-death signal fires when that thread ends, so the
// thread lives as long as the child and serves nothing else afterwards.
func (r *Reaper) startConfined(cmd *Command) (*Child, error) {
	sys := &syscall.SysProcAttr{}
	if cmd.DieWithAgent {
		sys.Pdeathsig = syscall.SIGKILL
	}
	if !cmd.DieWithAgent && !cmd.NoNewPrivileges && cmd.Credential == nil && cmd.capabilityCeiling == nil {
		return r.search(cmd, sys)
	}
	var (
		child   *Child
		err     error
		started = make(chan struct{})
	)
	go onDisposableThread(func() {
		if err = confineThread(cmd.Setting); err == nil {
			child, err = r.search(cmd, sys)
		}
		close(started)
		if err == nil {
			<-child.done
		}
	})
	<-started
	return child, err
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

// confineThread gives up, for the calling thread's children, what the setting does not allow them.
func confineThread(s Setting) error {
	noNewPrivileges := s.NoNewPrivileges
	if s.Credential != nil || s.capabilityCeiling != nil {
		if err := dropInheritable(); err != nil {
			return fmt.Errorf("drop inheritable capabilities: %w", err)
		}
	}
	if s.capabilityCeiling != nil && lowerBoundingSet(*s.capabilityCeiling) != nil {
		// Without new privileges, only root keeps capabilities across exec, and no more than it holds.
		noNewPrivileges = true
		if s.runsAsRoot() && ownCapabilities()&^*s.capabilityCeiling != 0 {
			return errors.New("the agent holds capabilities that the app lacks and cannot drop them; give it CAP_SETPCAP")
		}
	}
	if noNewPrivileges {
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
