//go:build integration

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

func TestPageAndWatchFollowARolloutOfTheExample(t *testing.T) {
	t.Parallel()
	// Only the command and the pace differ from the shipped file.
	example := deployRead(t, deployRepoPath(t, "examples/up/web.yaml"))
	example = deployReplace(t, example, "[go, tool, demo-app]", fmt.Sprintf("[%q]", demoAppPath))
	example = deployReplace(t, example, "{port: 8080,", fmt.Sprintf("{port: %d,", freePort(t)))
	dir := t.TempDir()
	a := startAgent(t, "up", "-f", writeFile(t, dir, "web.yaml", example))
	a.mustWrite("status", "--wait", patience.String())
	watch := start(t, agentCommand("status", "--watch", "--addr", a.address))

	tab := openTab(t, a.url)
	tab.awaitText("[data-workload=web]", "Done", "3/3 ready", "3 updated")
	tab.awaitText("#services", "3 ready pods")
	first := tab.text("#pods tbody a")

	writeFile(t, dir, "web.yaml", deployReplace(t, example, `VERSION, value: "1"`, `VERSION, value: "2"`))
	tab.awaitText("#verdict", "Rolling out")
	tab.await("document.querySelector('.replica.old') && document.querySelector('.replica:not(.old)')")
	tab.await("!document.querySelector('.replica.old')")
	tab.awaitText("[data-workload=web]", "Done", "3/3 ready")
	tab.wantNoText("#pods", first)
	eventually(t, "the watch to show the end", func() bool { return strings.Contains(watch.stdout.String(), "gone") })
	cliWantParts(t, watch.stdout.String(), "deployment/web", "1 up to date", "2 up to date", "Rolling", "pod/"+first, "Terminating")

	name := tab.text("#pods tbody a")
	tab.click("#pods tbody a")
	tab.awaitText("h1", name)
	tab.awaitText("[data-probe=readiness]", "Passing", "/ready")
	tab.click("a.back")
	tab.awaitText("#workloads", "web")

	writeFile(t, dir, "web.yaml", deployReplace(t, example, "replicas: 3", "replicas: many"))
	tab.awaitText("#input-error", "The latest edit was refused", "web.yaml:")
	tab.do(chromedp.EmulateViewport(360, 740))
	tab.want("[...document.querySelectorAll('html, .card')].filter((e) => e.scrollWidth > e.clientWidth).length", "0")

	tab.evaluate("location.hash = 'pod=" + first + "'")
	tab.awaitText("#gone", "no such pod")
}
