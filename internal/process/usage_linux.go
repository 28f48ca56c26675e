package process

import (
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/procfs"
)

// measuringShare keeps the cost of measuring a large app to one part in so many of a core.
const measuringShare = 20

// Usage adds up the family. Memory is what the kernel could not drop and read again: anonymous and
// shared memory, but no file's pages. A page that several processes hold is counted once.
func (f *Family) Usage() (Usage, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	began := time.Now()
	if began.Before(f.goodTill) {
		return f.usage, nil
	}
	members, err := f.members()
	if err != nil {
		return Usage{}, err
	}
	var sum Usage
	for _, member := range members {
		sum.CPU += time.Duration(member.cpuTicks) * tick
	}
	sum.MemoryBytes = memoryOf(members)
	sum.CPU = max(sum.CPU, f.usage.CPU) // an orphan takes its time with it
	// A busy machine makes any reading slow, and must not make the next one late.
	f.usage, f.goodTill = sum, began.Add(min(measuringShare*time.Since(began), 5*time.Second))
	return sum, nil
}

func memoryOf(members []procStat) (total int64) {
	var largestUnshared int64
	for _, member := range members {
		if len(members) > 1 {
			if share, ok := readMemoryShare(member.pid); ok {
				total += share
				continue
			}
		}
		// Where shares cannot be read, a sum might count one page many times and kill an innocent app.
		largestUnshared = max(largestUnshared, readMemory(member.pid))
	}
	return max(total, largestUnshared)
}

// readMemory costs the same for a process of any size, and needs no permission.
func readMemory(pid int) int64 {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	status, _ := process.NewStatus() // zeros, if it has ended
	return int64(status.RssAnon + status.RssShmem)
}

// readMemoryShare divides each page among those who hold it. procfs does not parse these fields.
func readMemoryShare(pid int) (bytes int64, ok bool) {
	rollup, _ := os.ReadFile(procPath(pid, "smaps_rollup"))
	for line := range strings.Lines(string(rollup)) {
		if fields := strings.Fields(line); len(fields) == 3 && (fields[0] == "Pss_Anon:" || fields[0] == "Pss_Shmem:") {
			kibibytes, _ := strconv.ParseInt(fields[1], 10, 64)
			bytes, ok = bytes+kibibytes<<10, true
		}
	}
	return bytes, ok
}
