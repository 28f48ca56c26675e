package main

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapStartupPages gives up the binary's pages, which come back from the page cache as they are
// used. Those that only start-up needed stay unmapped, and are the first that the kernel reclaims.
func unmapStartupPages() {
	self, err := os.Executable()
	smaps, _ := os.ReadFile("/proc/self/smaps") // without /proc the pages just stay
	if err != nil {
		return
	}
	for _, r := range pristineMappings(string(smaps), self) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, r.start, r.end-r.start, unix.MADV_DONTNEED) // it is only advice
	}
}

type addressRange struct{ start, end uintptr }

// pristineMappings finds the mappings of a file that hold nothing but the file's own bytes. Dropping
// any other would lose what was written to it: relocations, or a debugger's breakpoints.
func pristineMappings(smaps, file string) (found []addressRange) {
	var current addressRange
	var pristine bool
	for line := range strings.Lines(smaps) {
		switch fields := strings.Fields(line); {
		case len(fields) < 2:
		case !strings.HasSuffix(fields[0], ":"):
			_, err := fmt.Sscanf(fields[0], "%x-%x", &current.start, &current.end)
			pristine = err == nil && !strings.Contains(fields[1], "w") && strings.HasSuffix(line, " "+file+"\n")
		case fields[0] == "Anonymous:", fields[0] == "Swap:":
			pristine = pristine && fields[1] == "0"
		case fields[0] == "VmFlags:" && pristine: // a mapping's last line
			found = append(found, current)
		}
	}
	return found
}
