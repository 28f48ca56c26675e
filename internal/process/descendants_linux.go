package process

import (
	"errors"
	"fmt"
	"math"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// deathTime is how long killed processes are awaited. One stuck in the kernel is reaped later.
const deathTime = 2 * time.Second

var errSurvivors = errors.New("some processes outlived SIGKILL")

// AdoptOrphans makes the agent the parent of its orphaned descendants, as PID 1 is anyway.
func (r *Reaper) AdoptOrphans() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot become a subreaper: %w", err)
	}
	if childless() {
		r.allOurs.Store(os.Getpid() != 1)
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
	return r.killAllBut(func(descendant) bool { return false })
}

// KillContained is KillDescendants, but spares the agent's own commands, such as one that notifies.
func (r *Reaper) KillContained() error {
	return r.killAllBut(func(d descendant) bool { return d.underOwnCommand })
}

func (r *Reaper) killAllBut(spared func(descendant) bool) error {
	if os.Getpid() == 1 && checkProc() != nil {
		return untilGone(func() (bool, error) {
			_ = syscall.Kill(-1, syscall.SIGKILL) // all else in our PID namespace
			return false, nil
		})
	}
	return r.killDescendants(func(d descendant) (chosen, sure bool) { return !spared(d), true })
}

// KillMarked is KillDescendants for those that have an entry in their environment or are in the
// process group that leader led, and for their own descendants.
func (r *Reaper) KillMarked(envEntry string, leader *Child) error {
	return r.killDescendants(func(d descendant) (chosen, sure bool) {
		switch {
		case d.group == leader.pid:
			return true, true
		case d.starting:
			return false, true
		}
		return hasEnvEntry(d.pid, envEntry)
	})
}

// KillOrphans is KillDescendants for those that are neither a living Child nor under one.
func (r *Reaper) KillOrphans() error {
	return r.killDescendants(func(d descendant) (chosen, sure bool) { return !d.underChild, true })
}

// killStrays kills the orphans of commands that have ended. They are known by their mark or, where no
// descendant can be another's, by being older than every command that still runs.
func (r *Reaper) killStrays(hasEnded func(mark string) bool) error {
	if childless() {
		return nil
	}
	childrenOf, err := childLister()
	if err != nil || len(r.orphans(childrenOf)) == 0 {
		return err
	}
	return r.killDescendants(func(d descendant) (chosen, sure bool) {
		if d.underChild {
			return false, true
		}
		mark, sure := proc.variable(d.pid, attemptVariable)
		if mark != "" || !sure {
			return hasEnded(mark), sure
		}
		return r.allOurs.Load() && d.olderThanChildren, true
	})
}

// descendant is a process under the agent, and how it stands to the children that the Reaper started.
type descendant struct {
	procStat
	// starting holds for a child before its exec, which shows the agent's own environment.
	starting bool
	// underChild and underOwnCommand hold for the child itself too.
	underChild, underOwnCommand bool
	olderThanChildren           bool
}

// chooser says whether a descendant is to die, or that it has to be asked again.
type chooser func(descendant) (chosen, sure bool)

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
	children := r.livingChildren()
	isChild := func(s procStat) bool { _, living := children[s.pid]; return living }
	isOwnCommand := func(s procStat) bool { return isChild(s) && !children[s.pid].contained }
	oldestChild := uint64(math.MaxUint64)
	for pid := range children {
		if stat, listed := table[pid]; listed {
			oldestChild = min(oldestChild, stat.startTicks)
		} else {
			oldestChild = 0 // it is newer than the table, which may hold what it started
		}
	}
	allSure = true
	for pid, stat := range table {
		if !table.hasAncestor(pid, isSelf) || table.isUnder(pid, isInherited) {
			continue
		}
		chosen, sure := choose(descendant{
			procStat: stat, starting: children[pid].starting, olderThanChildren: stat.startTicks < oldestChild,
			underChild: table.isUnder(pid, isChild), underOwnCommand: table.isUnder(pid, isOwnCommand),
		})
		if allSure = allSure && sure; chosen {
			doomed[stat.identity] = true
		}
	}
	return allSure
}

type childState struct{ starting, contained bool }

// livingChildren is by pid. One that runs on though it was abandoned counts as an orphan.
func (r *Reaper) livingChildren() map[int]childState {
	r.mu.Lock()
	defer r.mu.Unlock()
	states := make(map[int]childState, len(r.children))
	for pid, child := range r.children {
		if !child.abandoned || child.starting {
			states[pid] = childState{child.starting, child.contained}
		}
	}
	return states
}

// killDoomed kills the doomed and their descendants, and returns how many were still alive.
func killDoomed(table processTable, doomed map[identity]bool) (alive int) {
	isDoomed := func(s procStat) bool { return doomed[s.identity] }
	for pid, stat := range table {
		if table.isUnder(pid, isDoomed) {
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
