package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/probe-agent/probe-agent/internal/spec"
)

// tuneRuntime fits the Go runtime to a sidecar's work. It is done here, not by variables, so that
// children do not inherit it, and a variable that the user set wins.
func tuneRuntime(podSpec *spec.Pod) {
	// Much of an attempt's cost is waking threads, and one is enough for a pod's probes. With very
	// many, a second keeps a scrape from making them late.
	const manyProbes = 2000
	probes := 0
	for _, c := range podSpec.AllContainers() {
		probes += len(c.Probes())
	}
	if os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(min(1+probes/manyProbes, runtime.GOMAXPROCS(0)))
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(25)
	}
	debug.FreeOSMemory() // what parsing the input took
	unmapStartupPages()
}
