package process

import (
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var errSurvivors = errors.New("some processes outlived SIGKILL")

// AdoptOrphans makes the agent the parent of its orphaned descendants, as PID 1 is anyway.
func (r *Reaper) AdoptOrphans() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot become a subreaper: %w", err)
	}
	if childless() {
		return checkProc()
	}
	table, err := readProcessTable()
	r.inherited = map[identity]bool{}
	for pid, stat := range table {
		if table.hasAncestor(pid, isSelf) {
			r.inherited[stat.identity] = true
		}
	}
	return err
}

// childless proves that there is no descendant at all, since orphans become our children.
func childless() bool {
	var info unix.Siginfo
	return errors.Is(unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil), unix.ECHILD)
}

// KillDescendants kills everything that the agent has started, however remotely, and waits for it to go.
func (r *Reaper) KillDescendants() error {
	if os.Getpid() == 1 && checkProc() != nil {
		return untilGone(func() (bool, error) {
			_ = syscall.Kill(-1, syscall.SIGKILL) // all else in our PID namespace
			return false, nil
		})
	}
	return r.killDescendants(func(procStat) (chosen, sure bool) { return true, true })
}

// KillMarked is KillDescendants for those that have an entry in their environment or are in the
// process group that leader led, and for their own descendants.
func (r *Reaper) KillMarked(envEntry string, leader *Child) error {
	return r.killDescendants(func(s procStat) (chosen, sure bool) {
		if s.group == leader.pid {
			return true, true
		}
		return hasEnvEntry(s.pid, envEntry)
	})
}

// chooser says whether a descendant is to die, or that it has to be asked again.
type chooser func(procStat) (chosen, sure bool)

// killDescendants looks again until none is left, since a process may fork before the signal lands.
func (r *Reaper) killDescendants(choose chooser) error {
	doomed := map[identity]bool{}
	wasClear := false
	return untilGone(func() (bool, error) {
		table, err := readProcessTable()
		if err != nil {
			return false, err
		}
		allSure := r.doom(table, choose, doomed)
		isClear := killDoomed(table, doomed) == 0 && allSure
		// One look can miss a daemon that forks and exits while the table is being read.
		gone := isClear && wasClear
		wasClear = isClear
		return gone, nil
	})
}

// doom adds the chosen descendants to doomed, and reports whether it was sure of all the others.
func (r *Reaper) doom(table processTable, choose chooser, doomed map[identity]bool) (allSure bool) {
	isInherited := func(s procStat) bool { return r.inherited[s.identity] }
	// Until its exec, a fork of ours shows the agent's environment. Any that is in the table is past
	// that once the lock has been free.
	r.mu.Lock()
	r.mu.Unlock() //nolint:staticcheck // only the wait is wanted
	allSure = true
	for pid, stat := range table {
		if !table.hasAncestor(pid, isSelf) || isInherited(stat) || table.hasAncestor(pid, isInherited) {
			continue
		}
		chosen, sure := choose(stat)
		if allSure = allSure && sure; chosen {
			doomed[stat.identity] = true
		}
	}
	return allSure
}

// killDoomed kills the doomed and their descendants, and returns how many were still alive.
func killDoomed(table processTable, doomed map[identity]bool) (alive int) {
	isDoomed := func(s procStat) bool { return doomed[s.identity] }
	for pid, stat := range table {
		if isDoomed(stat) || table.hasAncestor(pid, isDoomed) {
			doomed[stat.identity] = true
			if !stat.zombie {
				_ = syscall.Kill(pid, syscall.SIGKILL) // a survivor is counted again
				alive++
			}
		}
	}
	return alive
}

// untilGone repeats a sweep until it says that all are gone, or there is nobody left to sweep.
func untilGone(sweep func() (gone bool, err error)) error {
	const longestPause = 50 * time.Millisecond
	// Only pauses count towards the limit, so that a slow machine gets no fewer sweeps.
	for pause, paused := time.Millisecond, time.Duration(0); !childless(); pause = min(2*pause, longestPause) {
		if gone, err := sweep(); gone || err != nil {
			return err
		}
		if paused += pause; paused > deathTime {
			return errSurvivors
		}
		time.Sleep(pause)
	}
	return nil
}
