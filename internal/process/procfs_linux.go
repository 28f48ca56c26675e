package process

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// tick is the unit of times in /proc, on every architecture that Go supports.
const tick = 10 * time.Millisecond

// procStat is the part of /proc/PID/stat that we use.
type procStat struct {
	identity
	name          string
	zombie        bool
	parent, group int
	kernelThread  bool
	// loaded is false in the midst of an exec or an exit. envSize counts only while it is true.
	loaded  bool
	envSize uint64
	// waitStatus is set for a zombie, and reads as 0 without permission to trace it.
	waitStatus syscall.WaitStatus
}

func procPath(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

func readStat(pid int) (procStat, error) {
	data, err := os.ReadFile(procPath(pid, "stat"))
	if err != nil {
		return procStat{}, err
	}
	return parseStat(pid, data)
}

func parseStat(pid int, data []byte) (procStat, error) {
	// The name may hold anything, brackets too.
	open, closing := bytes.IndexByte(data, '('), bytes.LastIndexByte(data, ')')
	fields := strings.Fields(string(data[closing+1:]))
	if open < 0 || closing < open || len(fields) < 50 {
		return procStat{}, fmt.Errorf("%s is malformed", procPath(pid, "stat"))
	}
	// field takes the numbers that proc(5) gives.
	field := func(number int) uint64 {
		value, _ := strconv.ParseUint(fields[number-3], 10, 64)
		return value
	}
	const kernelThreadFlag = 0x00200000
	return procStat{
		identity: identity{pid: pid, startTicks: field(22)},
		name:     string(data[open+1 : closing]),
		// A process whose first thread has ended shows as a zombie while the others run.
		zombie:       fields[0] == "Z" && field(20) <= 1,
		parent:       int(field(4)),
		group:        int(field(5)),
		kernelThread: field(9)&kernelThreadFlag != 0,
		loaded:       field(26) != 0,
		envSize:      field(51) - field(50),
		waitStatus:   syscall.WaitStatus(field(52)),
	}, nil
}

// startedAt carries a monotonic reading, so a later step of the wall clock does not move it.
func (s procStat) startedAt() time.Time {
	var uptime unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &uptime) // fails only for an unknown clock
	return time.Now().Add(time.Duration(s.startTicks)*tick - time.Duration(uptime.Nano()))
}

// checkProc makes sure that the pids in /proc are the ones that we signal by.
func checkProc() error {
	if self, err := os.Readlink("/proc/self"); err != nil || self != strconv.Itoa(os.Getpid()) {
		return errors.New("/proc is not mounted for the agent's PID namespace")
	}
	return nil
}

// processTable is every visible process, by pid.
type processTable map[int]procStat

func readProcessTable() (processTable, error) {
	if err := checkProc(); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	table := processTable{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, err := readStat(pid)
		if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) {
			return nil, err
		}
		if err == nil { // else it has just ended, or is hidden from us
			table[pid] = stat
		}
	}
	return table, nil
}

// hasAncestor reports whether any process above pid satisfies matches.
func (t processTable) hasAncestor(pid int, matches func(procStat) bool) bool {
	// The table is not read in one instant, so a recycled pid could make a cycle.
	for range len(t) {
		parent, ok := t[t[pid].parent]
		if !ok {
			return false
		}
		if matches(parent) {
			return true
		}
		pid = parent.pid
	}
	return false
}

func isSelf(s procStat) bool { return s.pid == os.Getpid() }

// readList reads one of a process's NUL-separated lists: cmdline or environ.
func readList(pid int, name string) ([]string, error) {
	data, err := os.ReadFile(procPath(pid, name))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 }), err
}

// hasEnvEntry is not sure of a process in the midst of an exec, whose environment reads as empty
// or cut short. One that may not be read has no entries.
func hasEnvEntry(pid int, entry string) (has, sure bool) {
	env, err := os.ReadFile(procPath(pid, "environ"))
	if has = slices.Contains(strings.Split(string(env), "\x00"), entry); has || err != nil {
		return has, true
	}
	after, err := readStat(pid)
	return false, err != nil || after.zombie || after.loaded && after.envSize == uint64(len(env))
}
