package e2e

import (
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/probe-agent/probe-agent/internal/status"
)

// Kustomize names a ConfigMap for its contents.
func TestUpKeepsAnOldPodsRenamedConfigMap(t *testing.T) {
	t.Parallel()
	version := func(colour string) []string {
		return []string{
			upObject("Deployment", "app", "", upShell(`echo "$COLOUR" >>seen; exec sleep 1000`,
				`envFrom: [{configMapRef: {name: m-`+colour+`}}], readinessProbe: {exec: {command: [test, $(COLOUR), =, red]}, QUICKLY}`)),
			"{kind: ConfigMap, metadata: {name: m-" + colour + "}, data: {COLOUR: " + colour + "}}",
		}
	}
	m := upStart(t, upManifest(t, version("red")...))
	old := m.settle().Pods[0].Metadata.Name
	m.edit(version("blue")...)
	m.awaitFile("seen", "red\nblue\n")
	m.edit(version("green")...)
	m.awaitFile("seen", "red\nblue\ngreen\n")
	m.command("restart", old).want(0)
	m.awaitFile("seen", "red\nblue\ngreen\nred\n")
	upSignal(t, upParent(t, upPIDs(m.await("the old pod to be ready", func(o *status.Overview) bool { return o.Ready && o.Pods[0].Endpoint.Ready }))[0]), syscall.SIGKILL)
	m.awaitFile("seen", "red\nblue\ngreen\nred\nred\n")
}

func TestUpLosesNoRequestWhenAPortIsMadeMovable(t *testing.T) {
	t.Parallel()
	port := freePort(t)
	service := upService("web", port, "http")
	movable := strings.ReplaceAll(upWeb("", "v1", ""), "8080", fmt.Sprint(port))
	fixed := strings.ReplaceAll(movable, "PORT", "NUMBER")
	m := upStart(t, upManifest(t, fixed, service))
	url := upServiceURL(m.settle())
	versions := upTraffic(t, url)
	m.edit(strings.Replace(movable, "v1", "v2", 1), service)
	upEqual(t, m.settle().Services[0].Ports[0].Problem, "")
	upEqual(t, versions(), []string{"v1", "v2"})
}

func TestUpOutlastsAFileThatIsAwayAndLeavesOnlyAJob(t *testing.T) {
	t.Parallel()
	job, app := upJob("j", "", "Never", "true"), upObject("Deployment", "app", "", upShell("echo up >>seen; exec sleep 1000", ""))
	m := upStart(t, upManifest(t, job, app))
	m.awaitLog("Job/j is complete")
	m.awaitFile("seen", "up\n")
	m.edit(job)
	m.await("the Deployment's pod to go", func(o *status.Overview) bool { return len(o.Pods) == 1 })
	m.edit(job, app)
	m.awaitFile("seen", "up\nup\n")
	if log := m.stderr.String(); strings.Contains(log, "WARN") {
		t.Errorf("nothing is amiss, yet:\n%s", log)
	}
}

func TestUpSaysWhichServiceCannotBeReached(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	m := upStart(t, upManifest(t, upWeb("", "v1", ""), upService("web", freePort(t), "http")), "--publish", "web="+taken.Addr().String())
	upEqual(t, m.settle().Services[0].Ports[0].Unreachable, true)
	taken.Close()
	m.command("status", "--wait", "30s").want(0)
	_, body, _ := fetch("http://" + taken.Addr().String())
	cliWantParts(t, body, "v1 web-")
}
