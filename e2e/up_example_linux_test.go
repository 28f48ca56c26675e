package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestUpExampleComesUpAndItsJobReachesTheService(t *testing.T) {
	t.Parallel()
	dir, published := t.TempDir(), fmt.Sprint("127.0.0.1:", freePort(t))
	rewriter := exampleRewriter(t, "periodSeconds: 1", "period: 100ms")
	for _, name := range []string{"web.yaml", "smoke-test.yaml"} {
		writeFile(t, dir, name, rewriter.Replace(exampleText(t, "up/"+name)))
	}
	a := startAgent(t, "up", "-f", dir, "--publish", "web="+published)
	a.awaitLog(`\[smoke-test-\w+\] demo-app: .* says: Hello from web-\w+-\w+, version 1`)
	a.awaitLog("Job/smoke-test is complete")
	if _, body, err := fetch("http://" + published); !strings.HasPrefix(body, "Hello from web-") {
		t.Errorf("got %q and %v", body, err)
	}
	if findings, _, code := cli(t, "lint", "--fail-on", "warning", "-f", "../examples/up"); code != 0 {
		t.Errorf("lint finds %s", findings)
	}
}
