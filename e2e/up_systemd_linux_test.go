//go:build integration

package e2e

import (
	"net/http"
	"strings"
	"testing"
)

// In the unit's sandbox, a Job mounts a ConfigMap and calls a Service by name, on a privileged port.
func TestUpUnderSystemd(t *testing.T) {
	if !deployInside(t) {
		return
	}
	const unit = "probe-agent-up.service"
	deployBootSystemd(t)
	inside := func(script string) string {
		t.Helper()
		return deployRun(t, "podman", "exec", "machine", "sh", "-c", script)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(inside("journalctl --no-pager"))
		}
	})
	const etc = "/run/machine/etc/"
	deployRun(t, "install", "-m644", deployRepoPath(t, "deploy/systemd/"+unit), etc+"systemd/system/")
	deployRun(t, "install", "-d", etc+"probe-agent/up")
	writeFile(t, etc, "probe-agent/up/app.yaml", strings.ReplaceAll(strings.Join([]string{
		upWeb("replicas: 2,", "v1", ""), upService("web", 80, "http"), "{kind: ConfigMap, metadata: {name: m}, data: {url: 'http://web/'}}",
		upObject("Job", "j", "", "restartPolicy: Never, volumes: [{name: m, configMap: {name: m}}], "+
			upShell("DEMO -fetch `cat /etc/app/url`", "volumeMounts: [{name: m, mountPath: /etc/app}]")),
	}, "\n---\n"), "DEMO", "demo-app"))
	deployRun(t, "sed", "-i", "s/QUICKLY/periodSeconds: 1/", etc+"probe-agent/up/app.yaml")
	if remarks := inside("systemctl daemon-reload; systemd-analyze verify " + unit + " 2>&1"); remarks != "" {
		t.Errorf("systemd-analyze verify: %s", remarks)
	}

	inside("timeout 60 systemctl start " + unit)
	if code, why := deployAwaitAgent(t).get("/readyz"); code != http.StatusOK {
		t.Errorf("the unit has started, but /readyz says %s", why)
	}
	eventually(t, "the Job's answer", func() bool { return strings.Contains(inside("journalctl --no-pager"), "http://web/ says: v1 web-") })
	inside("systemctl reload " + unit + " && systemctl stop " + unit)
	upEqual(t, strings.Fields(inside("systemctl show --value -p Result -p NRestarts "+unit)), []string{"success", "0"})
}
