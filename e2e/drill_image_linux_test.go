//go:build integration

package e2e

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestDrillExamples(t *testing.T) {
	t.Parallel()
	example := func(name string) string { return exampleRewriter(t).Replace(exampleText(t, "drill/"+name)) }
	drillAll(t, []drillCase{
		{"careless", example("careless.yaml"), "--only=stop,hang", "stop=fail hang=fail", nil},
		{"careful", example("careful.yaml"), "--only=stop,hang", "stop=pass hang=pass", nil},
	})
}

// The commands are the manual's, on an image that has nothing of the agent's.
func TestTuneAndDrillInsideAnImage(t *testing.T) {
	if !deployInside(t) {
		return
	}
	bin, work := t.TempDir(), t.TempDir()
	build := exec.Command("go", "build", "-o", bin+"/", "../cmd/probe-agent")
	build.Env = append(build.Environ(), "CGO_ENABLED=0")
	deployRunCommand(t, build)
	deployUsePodman(t)
	t.Cleanup(func() { deployRemoveContainers(t) })
	deployImportImage(t, "my-app", map[string]string{"/app/server": drillScript(t, "echo ok >/tmp/index.html\nexec httpd -f -p 8080 -h /tmp")})
	writeFile(t, work, "deployment.yaml", `kind: Pod
apiVersion: v1
metadata: {name: web}
spec:
  containers:
    - name: app
      image: my-app
      lifecycle: {preStop: {sleep: {seconds: 4}}}
      readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, failureThreshold: 1}
      livenessProbe: {httpGet: {port: 8080}, periodSeconds: 1, failureThreshold: 3}
`)
	documented := func(page string, further ...string) string {
		script := regexp.MustCompile("(?s)```sh\n(podman run .*?)```").FindStringSubmatch(deployRead(t, deployRepoPath(t, "docs/"+page)))[1]
		script = deployReplace(t, script, "podman run ", "podman run --network=none ")
		cmd := exec.Command("sh", "-c", deployReplace(t, script, " -- ", " "+strings.Join(further, " ")+" -- "))
		cmd.Dir = work
		cmd.Env = append(cmd.Environ(), "PATH="+bin+":/usr/bin:/bin:/usr/sbin:/sbin")
		return deployRunCommand(t, cmd)
	}
	cliWantParts(t, documented("drill.md"), "3 passed, 0 failed, 1 skipped")
	cliWantParts(t, documented("tune.md", "--starts=1", "--for=1s"), "1 start", "The proposal is now in")
	cliWantParts(t, deployRead(t, filepath.Join(work, "deployment.yaml")), "startupProbe:")
}

func drillScript(t *testing.T, body string) string {
	t.Helper()
	return writeFile(t, t.TempDir(), "script", "#!/bin/sh\n"+body+"\n")
}
