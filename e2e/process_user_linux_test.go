//go:build integration

package e2e

import (
	"os/exec"
	"os/user"
	"syscall"
	"testing"
)

func TestAnotherUserHasItsOwnHome(t *testing.T) {
	t.Parallel()
	nobody, err := user.LookupId("65534")
	if err != nil {
		t.Skip(err)
	}
	const app = `{name: app, command: [sh, -c, "echo $HOME,$USER"], securityContext: `
	runAs(t, runAsRoot, app+"{runAsUser: 65534}}").wantStdout(nobody.HomeDir + "," + nobody.Username + "\n")
	runAs(t, runAsRoot, app+"{runAsUser: 54321}}").wantStdout("/,\n")
	runAs(t, runAsRoot, app+"{runAsUser: 54321}, env: [{name: HOME, value: /srv}]}").wantStdout("/srv,\n")
}

func TestALoneAppOfAnotherUserCanOpenTheAgentsPipesByName(t *testing.T) {
	t.Parallel()
	const script = `sh, -c, "echo out >/dev/stdout && echo err >/dev/stderr"`
	runAs(t, runAsRoot, `{name: app, command: [`+script+`], securityContext: {runAsUser: 54321}}`).want(0, "err\n").wantStdout("out\n")
	runAs(t, runAsRoot, `{name: app, command: [setpriv, --reuid, "54321", `+script+`]}`).want(0, "err\n").wantStdout("out\n")
}

func TestAnAppThatChangesUserItselfDiesWithTheAgent(t *testing.T) {
	t.Parallel()
	dir := runOpenDir(t)
	p := runPod(t, `{name: app, workingDir: `+dir+`,
  command: [setpriv, --reuid, "54321", --regid, "54321", --clear-groups, sh, -c, "echo $$$$ >pid; exec sleep 1000"]}`)
	pid := runAwaitPID(t, dir+"/pid")
	p.signal(syscall.SIGKILL)
	eventually(t, "the app to die", func() bool { return !runLiving(pid) })
}

func TestDroppedCapabilitiesAreGoneFromAppProbesAndHooks(t *testing.T) {
	t.Parallel()
	const container = `
env: [{name: WHO, value: 'echo "$0 $$(grep CapEff /proc/self/status | cut -f2)" >>seen'}]
command: [sh, -c, 'sh -c "$WHO" app; until grep -q probe seen; do sleep 0.02; done; sort -u seen']
livenessProbe: {exec: {command: [sh, -c, 'sh -c "$WHO" probe']}, QUICKLY}
lifecycle: {postStart: {exec: {command: [sh, -c, 'sh -c "$WHO" hook']}}}
`
	const chownKillRaw = "setpriv --bounding-set -all,+chown,+kill,+net_raw"
	for name, c := range map[string]struct{ agent, capabilities, want string }{
		"all":              {"", "{drop: [ALL]}", "0000000000000000"},
		"all but one":      {"", "{drop: [ALL], add: [NET_BIND_SERVICE]}", "0000000000000400"},
		"one":              {chownKillRaw + ",+setpcap", "{drop: [NET_RAW]}", "0000000000000121"},
		"no CAP_SETPCAP":   {chownKillRaw, "{drop: [NET_RAW]}", "0000000000000021"},
		"an ambient agent": {asAppUser + withAmbient("+kill,+net_raw"), "{drop: [NET_RAW]}", "0000000000000020"},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := attachUnder(c.agent, agentPath, "run", "-f", "pod.yaml", "--web.listen-address=", "--restart-policy", "Never")
			cmd.Dir = runOpenDir(t)
			writeFile(t, cmd.Dir, "pod.yaml", runManifest(t, "securityContext: {capabilities: "+c.capabilities+"}"+container))
			processFinish(t, cmd).wantStdout("app " + c.want + "\nhook " + c.want + "\nprobe " + c.want + "\n")
		})
	}
}

func processFinish(t *testing.T, cmd *exec.Cmd) cliResult {
	t.Helper()
	p := start(t, cmd)
	code := p.wait()
	return cliResult{t: t, dir: cmd.Dir, stdout: p.stdout.String(), stderr: p.stderr.String(), code: code}
}
