package main

import (
	"runtime"
	"sync"
)

// reserveThreads has the Go runtime start now the threads that it may want later. It keeps idle ones,
// but ends the program if it is refused a new one, as it is once an app has used up the process limit.
func reserveThreads() {
	const threads = 8
	var locked, released sync.WaitGroup
	locked.Add(threads)
	for range threads {
		released.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	released.Wait()
}
