//go:build !linux

package process

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// Outside Linux commands can be started and reaped, which is all that exec probes need.

var errNeedsLinux = errors.New("this needs Linux")

const (
	capSetGID = iota
	capSetUID
)

func holds(int) bool { return os.Geteuid() == 0 }

func (r *Reaper) startConfined(cmd *Command) (*Child, error) {
	if cmd.NoNewPrivileges {
		return nil, errors.New("allowPrivilegeEscalation: false needs Linux")
	}
	return r.search(cmd, &syscall.SysProcAttr{})
}

// AdoptOrphans needs Linux.
func (*Reaper) AdoptOrphans() error { return errNeedsLinux }

// KillDescendants leaves alone what has left its process group, since orphans are not adopted.
func (*Reaper) KillDescendants() error { return nil }

// KillMarked is like KillDescendants.
func (*Reaper) KillMarked(string, *Child) error { return nil }

// HoldsTerminal is false: the terminal stays with the agent.
func HoldsTerminal() bool { return false }

type terminalLoan struct{}

func lendTerminal() *terminalLoan { return nil }

func (*terminalLoan) reclaim() {}

// Attached is never made outside Linux.
type Attached struct{ unavailable }

type unavailable interface {
	PID() int
	StartedAt() time.Time
	Done() <-chan struct{}
	ExitCode() (code int, known bool)
	Signal(syscall.Signal) error
	Setting() (Setting, error)
	Close()
}

// Find needs Linux.
func (Finder) Find() (*Attached, error) { return nil, errNeedsLinux }
