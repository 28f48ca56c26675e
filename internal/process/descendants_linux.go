package process

import (
	"fmt"
	"os"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// AdoptOrphans makes the agent the parent of its orphaned descendants, as PID 1 is anyway.
func (r *Reaper) AdoptOrphans() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("cannot become a subreaper: %w", err)
	}
	var info unix.Siginfo
	if unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) != nil {
		return checkProc() // no children, as is usual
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

// KillDescendants kills everything that the agent has started, however remotely, and waits for it to go.
func (r *Reaper) KillDescendants() error {
	if os.Getpid() == 1 && checkProc() != nil {
		_ = syscall.Kill(-1, syscall.SIGKILL) // all else in our PID namespace
		return nil
	}
	return r.killDescendants(func(procStat) bool { return true })
}

// KillMarked is KillDescendants for those that have an entry in their environment or are in the
// process group that leader led, and for their own descendants.
func (r *Reaper) KillMarked(envEntry string, leader *Child) error {
	return r.killDescendants(func(s procStat) bool {
		if s.group == leader.pid {
			return true
		}
		env, _ := readList(s.pid, "environ") // what we cannot read dies with the pod
		return slices.Contains(env, envEntry)
	})
}

// killDescendants looks again until none is left, since a process may fork before the signal lands.
func (r *Reaper) killDescendants(chosen func(procStat) bool) error {
	doomed := map[identity]bool{}
	isDoomed := func(s procStat) bool { return doomed[s.identity] }
	isInherited := func(s procStat) bool { return r.inherited[s.identity] }
	deadline := time.Now().Add(deathTime)
	for pause := time.Millisecond; ; pause *= 2 {
		table, err := readProcessTable()
		if err != nil {
			return err
		}
		for pid, stat := range table {
			if table.hasAncestor(pid, isSelf) && !isInherited(stat) && !table.hasAncestor(pid, isInherited) && chosen(stat) {
				doomed[stat.identity] = true
			}
		}
		left := 0
		for pid, stat := range table {
			if isDoomed(stat) || table.hasAncestor(pid, isDoomed) {
				doomed[stat.identity] = true
				if !stat.zombie {
					_ = syscall.Kill(pid, syscall.SIGKILL) // a survivor is counted again
					left++
				}
			}
		}
		if left == 0 {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%d processes outlived SIGKILL", left)
		}
		time.Sleep(pause)
	}
}
