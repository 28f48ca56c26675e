//go:build integration

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// A probe of pagePod fails, and prints the file, while its file exists. The hook mends the liveness
// probe, so that one fault makes exactly one restart.
const pagePod = `
kind: Pod
metadata: {name: shop}
spec:
  containers:
    - name: app
      command: [sleep, "3600"]
      workingDir: %q
      readinessProbe:
        exec: {command: [sh, -c, "! cat unready 2>/dev/null"]}
        period: 100ms
        timeoutSeconds: 30
      livenessProbe:
        exec: {command: [sh, -c, "! cat dead 2>/dev/null"]}
        period: 100ms
        timeoutSeconds: 30
      lifecycle:
        onProbeFailure:
          exec: {command: [sh, -c, "echo dump; cat dead; rm dead"]}
          timeoutSeconds: 30
`

// startPagePod returns the directory in which the probes look for their files.
func startPagePod(t *testing.T, flags ...string) (a *agent, dir string) {
	t.Helper()
	dir = t.TempDir()
	return startAgent(t, append([]string{"run", "-f", writeManifest(t, pagePod, dir), "--backoff.initial=100ms"}, flags...)...), dir
}

// failProbe renames the file into place, so that no attempt sees it empty.
func failProbe(t *testing.T, dir, name, output string) {
	t.Helper()
	if err := os.Rename(writeFile(t, dir, "draft", output), filepath.Join(dir, name)); err != nil {
		t.Fatal(err)
	}
}

// browserTab is a page in a Chromium of its own. A script error or a breach of the page's
// Content-Security-Policy fails the test.
type browserTab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T, address string) *browserTab {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal(err)
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	t.Cleanup(release)
	ctx, closeBrowser := chromedp.NewContext(allocator)
	messages, drained := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(drained)
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.IsException() || message.Source == "security" {
				t.Errorf("in the browser: %s", message)
			}
		}
	}()
	tab := &browserTab{t: t, ctx: ctx}
	t.Cleanup(func() {
		defer func() { closeBrowser(); <-drained }()
		if t.Failed() {
			t.Logf("the page reads:\n%s", tab.text("body"))
		}
	})
	tab.do(chromedp.Navigate(address))
	return tab
}

func (b *browserTab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// evaluate returns the value of a JavaScript expression as a string.
func (b *browserTab) evaluate(expression string) string {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	value, err := chromedp.Run(ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

// text is what a reader sees of the first element that matches, and empty if none does.
func (b *browserTab) text(selector string) string {
	b.t.Helper()
	return b.evaluate(fmt.Sprintf("document.querySelector(%q)?.innerText ?? ''", selector))
}

func (b *browserTab) awaitText(selector string, wants ...string) {
	b.t.Helper()
	for _, want := range wants {
		eventually(b.t, fmt.Sprintf("%s to show %q", selector, want), func() bool { return strings.Contains(b.text(selector), want) })
	}
}

func (b *browserTab) want(expression, want string) {
	b.t.Helper()
	if got := b.evaluate(expression); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

func TestPageFollowsAFailureAndARestart(t *testing.T) {
	a, dir := startPagePod(t)
	tab := openTab(t, a.url)
	tab.awaitText("#verdict", "Ready")
	tab.awaitText("[data-probe=liveness]", "Passing", "3 failures left", "before a restart")

	failProbe(t, dir, "unready", "the cache is cold")
	tab.awaitText("#summary", "Not ready", "app has failed its readiness probe", "the cache is cold")
	tab.awaitText("[data-probe=readiness]", "Failing", "Needs 1 success")
	tab.want("document.querySelector('[data-probe=readiness] .attempt.bad') !== null", "true")
	if err := os.Remove(filepath.Join(dir, "unready")); err != nil {
		t.Fatal(err)
	}
	tab.awaitText("#verdict", "Ready")

	failProbe(t, dir, "dead", "the queue is stuck")
	tab.awaitText("#restarts", "app failed its liveness probe", "exit code 143 (SIGTERM)")
	tab.awaitText("#restarts .attempts", "the queue is stuck")
	tab.awaitText("#restarts .evidence", "dump\nthe queue is stuck")
	tab.awaitText("#events", "Container app failed liveness probe, will be restarted")
	tab.awaitText("#probes", "1 restart")
	tab.awaitText("#verdict", "Ready")
}

func TestPagePromisesNoRestartWhenReportingOnly(t *testing.T) {
	a, dir := startPagePod(t, "--report-only")
	tab := openTab(t, a.url)
	tab.awaitText("#report-only", "nothing is killed")
	tab.awaitText("[data-probe=liveness]", "then no kill")

	failProbe(t, dir, "dead", "the queue is stuck")
	tab.awaitText("[data-probe=liveness]", "Failing", "Needs 1 success")
	tab.awaitText("#summary", "app has failed its liveness probe")
}

func TestPageShowsMarkupAsText(t *testing.T) {
	const markup = `<img class=injected src=x onerror="window.injected=1"><script class=injected>window.injected=1</script>`
	a, dir := startPagePod(t)
	tab := openTab(t, a.url)
	failProbe(t, dir, "unready", markup)
	failProbe(t, dir, "dead", markup)
	for _, place := range []string{"#restarts .attempts", "#restarts .evidence", "#summary", "[data-probe=readiness]", "#events"} {
		tab.awaitText(place, markup)
	}
	tab.want("document.querySelector('.injected') ?? window.injected", "undefined")
}

func TestPageKeepsTheReadersPlace(t *testing.T) {
	a, dir := startPagePod(t)
	tab := openTab(t, a.url)
	tab.awaitText("#verdict", "Ready")
	tab.do(chromedp.Focus(chromedp.CSS("[data-probe=liveness]")), chromedp.KeyEvent(kb.Enter))
	tab.awaitText("#probes details[open]", "Attempts, newest first")
	tab.evaluate("getSelection().selectAllChildren(document.querySelector('.container .parts'))")
	selection := tab.evaluate("getSelection()")
	if !strings.Contains(selection, "running for") {
		t.Fatalf("selected %q", selection)
	}

	// The text under the selection is an age, so it is due to change once the pod's own age has.
	facts := tab.text(".facts")
	eventually(t, "the pod's age to change", func() bool { return tab.text(".facts") != facts })
	failProbe(t, dir, "unready", "the cache is cold")
	tab.awaitText("#verdict", "Not ready")
	tab.want("document.activeElement.dataset.probe", "liveness")
	tab.want("document.activeElement.parentElement.open", "true")
	tab.want("getSelection()", selection)
}

func TestPageFitsAPhone(t *testing.T) {
	a, dir := startPagePod(t)
	tab := openTab(t, a.url)
	tab.do(chromedp.EmulateViewport(360, 740))
	unbroken := strings.Repeat("x", 200)
	failProbe(t, dir, "unready", unbroken)
	failProbe(t, dir, "dead", unbroken)
	tab.awaitText("#restarts .evidence", unbroken)
	tab.awaitText("#summary", unbroken)
	tab.want("[...document.querySelectorAll('html, .card')].filter((e) => e.scrollWidth > e.clientWidth).length", "0")
}

func TestPageWorksBehindAPathPrefixAndAPassword(t *testing.T) {
	a, _ := startPagePod(t)
	var down atomic.Bool
	forward := http.StripPrefix("/pods/shop", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: a.address}))
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case !strings.HasPrefix(r.URL.Path, "/pods/shop/"):
			t.Errorf("the page asked for %s", r.URL)
		case password != "sesame":
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
		case down.Load():
			w.WriteHeader(http.StatusBadGateway)
		default:
			forward.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(proxy.Close)

	tab := openTab(t, "http://viewer:sesame@"+proxy.Listener.Addr().String()+"/pods/shop/")
	tab.awaitText("#verdict", "Ready")
	tab.want("[...document.links].filter((a) => !a.pathname.startsWith('/pods/shop/')).length", "0")
	down.Store(true)
	tab.awaitText("#gone", "HTTP 502")
}

func TestPageSaysWhenTheAgentIsGoneAndRecovers(t *testing.T) {
	listen := fmt.Sprintf("--web.listen-address=127.0.0.1:%d", freePort(t))
	a, _ := startPagePod(t, listen)
	tab := openTab(t, a.url)
	tab.awaitText("#verdict", "Ready")

	a.signal(syscall.SIGKILL)
	a.wait()
	tab.awaitText("#gone", "The agent cannot be reached.")
	tab.awaitText("#verdict", "Last seen ready")

	startPagePod(t, listen)
	tab.awaitText("#verdict", "Ready")
	tab.want("document.querySelector('#gone')", "null")
}
