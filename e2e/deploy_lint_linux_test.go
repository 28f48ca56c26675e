//go:build integration

package e2e

import (
	"strings"
	"testing"
)

func TestDeployManifestsLintClean(t *testing.T) {
	t.Parallel()
	withProbes := deployRun(t, "grep", "-rlE", "(startup|readiness|liveness)Probe:", deployRepoPath(t, "deploy"))
	for path := range strings.SplitSeq(withProbes, "\n") {
		if stdout, stderr, code := cli(t, "lint", "--fail-on=note", "-f", path); code != 0 || stderr != "" {
			t.Errorf("%s: status %d\n%s%s", path, code, stdout, stderr)
		}
	}
}

// The podman pod keeps its probes in a variable, where lint of the file does not see them.
func TestDeployPodmanProbesLintClean(t *testing.T) {
	t.Parallel()
	var pod struct{ Spec deployPodSpec }
	deployDecode(t, deployRead(t, deployRepoPath(t, "deploy/podman/pod.yaml")), &pod)
	variable := pod.Spec.Containers[1].Env[0]
	cmd := agentCommand("lint", "--fail-on=note")
	cmd.Env = append(cmd.Environ(), variable.Name+"="+variable.Value)
	deployRunCommand(t, cmd)
}
