package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

var soakBuildTarget = sync.OnceValues(func() ([]byte, error) {
	if _, err := os.ReadDir("target"); err != nil { // which ties Go's cached result to these sources
		return nil, err
	}
	return exec.Command("go", "build", "-o", filepath.Join(binDir, "target"), "./target").CombinedOutput()
})

// soakTargetPath is an app that misbehaves on request. target/README.md lists its ways.
func soakTargetPath(t *testing.T) string {
	t.Helper()
	if output, err := soakBuildTarget(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return filepath.Join(binDir, "target")
}
