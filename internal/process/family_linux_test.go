package process

import (
	"maps"
	"os"
	"strings"
	"testing"
	"time"
)

func stopped(pid int) bool {
	stat, _ := os.ReadFile(procPath(pid, "stat"))
	return strings.Contains(string(stat), ") T ")
}

func TestFreezeReachesTheFamilyAlone(t *testing.T) {
	cmd := shell(t, `
		(MARK=a "$0" setsid 'echo $$ >marked; exec sleep 1000' &)
		(MARK=b "$0" setsid 'echo $$ >other; exec sleep 1000' &)
		sleep 1000 & echo $! >child; wait`)
	child := mustStart(t, cmd)
	pids := map[string]int{"main": child.PID(), "child": pidFrom(t, cmd, "child"), "marked": pidFrom(t, cmd, "marked"), "other": pidFrom(t, cmd, "other")}
	awaitStopped := func(want map[string]bool) {
		t.Helper()
		eventually(t, "the right ones to be stopped", func() bool {
			got := map[string]bool{}
			for name, pid := range pids {
				if stopped(pid) {
					got[name] = true
				}
			}
			return maps.Equal(got, want)
		})
	}
	family := child.Family("MARK=a")
	if err := family.Freeze(); err != nil {
		t.Fatal(err)
	}
	awaitStopped(map[string]bool{"main": true, "child": true, "marked": true})
	if err := family.Thaw(); err != nil {
		t.Fatal(err)
	}
	awaitStopped(nil)
}

func TestUsageCountsEveryProcessAndEachPageOnce(t *testing.T) {
	const size = 8 << 20
	// The memory and the work are a child's. Its six subshells share its pages.
	cmd := shell(t, `(big=$(printf '%08388608d' 0); for i in 1 2 3 4 5 6; do (sleep 1000; :) & done; echo $! >pid; wait) & wait`)
	child := mustStart(t, cmd)
	pidFrom(t, cmd, "pid")
	family := child.Family("MARK=none")
	members, err := family.members()
	if err != nil {
		t.Fatal(err)
	}
	var naiveSum int64
	for _, member := range members {
		naiveSum += readMemory(member.pid)
	}
	usage, err := family.Usage()
	if err != nil || usage.MemoryBytes < size || usage.MemoryBytes > naiveSum/3 || usage.CPU <= 0 || usage.CPU > time.Minute {
		t.Errorf("got %+v and %v; the plain sum is %d", usage, err, naiveSum)
	}
}
