package e2e

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

// cliCall is one command, run to its end in a directory of its own.
type cliCall struct {
	args, env []string
	stdin     string
	// manifest is written to pod.yaml.
	manifest string
}

type cliResult struct {
	t                   *testing.T
	dir, stdout, stderr string
	code                int
}

func (c cliCall) run(t *testing.T) cliResult {
	t.Helper()
	cmd := agentCommand(c.args...)
	cmd.Dir, cmd.Stdin = t.TempDir(), strings.NewReader(c.stdin)
	cmd.Env = append(append(os.Environ(), "PROBE_AGENT_WEB_LISTEN_ADDRESS=127.0.0.1:0"), c.env...)
	writeFile(t, cmd.Dir, "pod.yaml", c.manifest)
	p := start(t, cmd)
	code := p.wait()
	return cliResult{t: t, dir: cmd.Dir, stdout: p.stdout.String(), stderr: p.stderr.String(), code: code}
}

// want checks the exit status, and that each part is on standard output or error.
func (r cliResult) want(code int, parts ...string) cliResult {
	r.t.Helper()
	if r.code != code {
		r.t.Errorf("exit status %d, want %d", r.code, code)
	}
	cliWantParts(r.t, r.stdout+r.stderr, parts...)
	return r
}

func (r cliResult) wantStdout(want string) {
	r.t.Helper()
	if r.stdout != want {
		r.t.Errorf("standard output is\n%s\nwant\n%s", r.stdout, want)
	}
}

// wantRefusal checks for exit status 2, with no result and no app started.
func (r cliResult) wantRefusal(parts ...string) {
	r.t.Helper()
	r.want(2, parts...).wantStdout("")
	if _, err := os.Stat(r.dir + "/started"); !errors.Is(err, os.ErrNotExist) {
		r.t.Error("the app was started")
	}
}

func (r cliResult) objects() (list []map[string]any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), &list); err != nil {
		r.t.Fatal(err)
	}
	return list
}

func cliWantParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in\n%s", part, text)
		}
	}
}

const cliPod = `command: [touch, started]
livenessProbe: {exec: {command: [touch, started]}}
`

const cliTemplatedHook = `{apiVersion: example.com/v1, kind: Thing, metadata: {name: t}, spec: {containers: [
  {name: a, command: [touch, started], lifecycle: {postStart: {exec: {command: "{{ x }}"}}}}]}}`

const cliWorkloads = `kind: Deployment
apiVersion: apps/v1
metadata: {name: web}
spec:
  template:
    spec:
      containers:
      - name: server
        ports: [{name: http, containerPort: 8080}]
        startupProbe: {tcpSocket: {port: http}, periodSeconds: 5, failureThreshold: 12}
        livenessProbe: {httpGet: {port: http, path: /healthz}, timeoutSeconds: 2}
      - name: proxy
        readinessProbe: {grpc: {port: 9000}, period: 250ms, successThreshold: 2}
---
kind: Pod
apiVersion: v1
metadata: {name: worker}
spec:
  containers:
  - name: worker
    livenessProbe: {exec: {command: [cat, ok]}, initialDelaySeconds: 15}
`

func TestBadManifestNamesEveryFaultAndStartsNothing(t *testing.T) {
	t.Parallel()
	const manifest = `containers:
- name: good
  command: [touch, started]
  readinessProbe: {exec: {command: [touch, started]}}
- name: bad
  command: [touch, started]
  readynessProbe: {tcpSocket: {port: 80}}
  livenessProbe:
    tcpSocket: {port: 70000}
    successThreshold: 2
`
	for _, command := range []string{"run", "monitor", "check", "explain", "lint"} {
		cliCall{args: []string{command, "-f", "pod.yaml"}, manifest: manifest}.run(t).wantRefusal(
			"pod.yaml:7:3: containers[1].readynessProbe: ", "did you mean readinessProbe?",
			"pod.yaml:9:17: containers[1].livenessProbe.tcpSocket.port: ", "between 1 and 65535",
			"pod.yaml:10:5: containers[1].livenessProbe.successThreshold: ")
	}
}

func TestBadUsageStartsNothing(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	for _, c := range []struct{ args, env, manifest, want string }{
		{args: "rnu", want: `unknown command "rnu"`},
		{args: "run", want: "no input"},
		{args: "run --bogus -f pod.yaml", want: "See 'probe-agent run --help'"},
		{args: "run -f absent.yaml", want: "absent.yaml: no such file"},
		{args: "run pod.yaml", want: "a manifest goes after -f"},
		{args: "run -f pod.yaml touch started", want: "a command after --"},
		{args: "run -f pod.yaml touch -- started", want: "a command after --"},
		{args: "run -f pod.yaml --restart-policy never", want: "must be one of Always, OnFailure, Never"},
		{args: "run -f pod.yaml --grace-period -1", want: "must not be negative"},
		{args: "run -f pod.yaml --backoff.max 0", want: "must be positive"},
		{args: "run -f pod.yaml --period 1s", want: "a manifest has fields for them"},
		{args: "run -f pod.yaml --liveness exec:true", want: "not both"},
		{args: "run -f pod.yaml --host http://db", want: "no scheme or port"},
		{args: "run -f pod.yaml --container absent", want: "absent"},
		{args: "run -f pod.yaml --web.listen-address " + taken.Addr().String(), want: "address already in use"},
		{args: "run -f pod.yaml", env: "PROBE_AGENT_REPORT_ONLY=maybe", want: "PROBE_AGENT_REPORT_ONLY: "},
		{args: "run --liveness exec:true", want: "has no command"},
		{args: "run --liveness ftp://db -- touch started", want: "--liveness: "},
		{args: "run --liveness exec:true --period 1ms -- touch started", want: "at least 10ms"},
		{args: "run -f pod.yaml --workload web -- touch started", manifest: cliWorkloads, want: "one regular container"},
		{args: "run -f pod.yaml", manifest: cliPod + "env: [{name: ABSENT_VARIABLE, valueFrom: {secretKeyRef: {name: s, key: k}}}]", want: "CreateContainerConfigError"},
		{args: "run -f pod.yaml", manifest: cliPod + "readinessProbe: {tcpSocket: {port: undeclared}}", want: "pod.yaml:3:"},
		{args: "run -f pod.yaml", manifest: cliPod + "args: [unclosed", want: "pod.yaml:"},
		{args: "monitor -f pod.yaml", manifest: cliWorkloads, want: "Deployment/web"},
		{args: "monitor -f pod.yaml", manifest: "containers: [{name: a}]", want: "has no startupProbe"},
		{args: "check -f pod.yaml", manifest: "containers: [{name: a}]", want: "has no startupProbe"},
		{args: "check -f -", want: "the input has no pod spec, container or probe"},
		{args: "check --host 127.0.0.1:80 tcp://:1", want: "with no scheme or port"},
		{args: "check --liveness exec:false --liveness exec:true", want: "each take one URL"},
		{args: "monitor http://user:password@127.0.0.1:1", want: "unexpected URL; a probe's URL goes after --liveness"},
		{args: "check pod.yaml", want: "a manifest goes after -f"},
		{args: "check db:5432", want: "tcp://HOST:PORT"},
		{args: "check -f pod.yaml exec:true", want: "not both"},
		{args: "check -f pod.yaml -H A:b", want: "go with a URL argument"},
		{args: "check --container a exec:true", want: "do not go with a URL argument"},
		{args: "check --wait -1s exec:true", want: "must not be negative"},
		{args: "check --expect-body ok exec:true", want: "need an http:// or https:// URL"},
		{args: "check --expect-body ( http://" + taken.Addr().String(), want: "--expect-body: "},
		{args: "check -H NoColon http://" + taken.Addr().String(), want: "'Name: value'"},
		{args: "check --header-file A http://" + taken.Addr().String(), want: "Name=FILE"},
		{args: "check --tls.verify http://" + taken.Addr().String(), want: "need an https:// or grpc:// URL"},
		{args: "check --tls.cert-file c https://" + taken.Addr().String(), want: "go together"},
		{args: "check exec:true db:5432", want: "argument 2: the URL must be"},
		{args: "check -f pod.yaml --socket s", want: "go with a URL argument"},
		{args: "check --socket s exec:true", want: "--socket needs"},
		{args: "check -X FETCH http://" + taken.Addr().String(), want: "--method must be one of GET, HEAD"},
		{args: "check -X head --expect-body ok http://" + taken.Addr().String(), want: "has no body"},
		{args: "check --expect-status 2xx http://" + taken.Addr().String(), want: "such as 200-299"},
		{args: "run -f pod.yaml", manifest: cliTemplatedHook, want: "postStart: holds a {{ template }}"},
		{args: "explain pod.yaml", want: "a manifest goes after -f"},
		{args: "explain -f pod.yaml -o yaml", want: "must be one of text, json"},
		{args: "status --addr ftp://db", want: "--addr must be"},
		{args: "completion", want: "bash, zsh, fish, powershell"},
	} {
		t.Run(c.args, func(t *testing.T) {
			call := cliCall{args: strings.Fields(c.args), env: strings.Fields(c.env), manifest: cliPod}
			if c.manifest != "" {
				call.manifest = c.manifest
			}
			call.run(t).wantRefusal(c.want)
		})
	}
}

func TestEveryWayToGiveAProbe(t *testing.T) {
	t.Parallel()
	const (
		probe = "livenessProbe: {tcpSocket: {port: 5432}, periodSeconds: 7}"
		other = "PROBE_AGENT_CONFIG=readinessProbe: {tcpSocket: {port: 1}}"
		url   = "tcp://127.0.0.1:5432"
	)
	want := []map[string]any{{
		"workload": "Pod/app", "container": "app", "type": "liveness", "handler": "tcpSocket", "port": 5432.0,
		"initialDelaySeconds": 0.0, "periodSeconds": 7.0, "timeoutSeconds": 1.0, "successThreshold": 1.0, "failureThreshold": 3.0,
	}}
	for name, call := range map[string]cliCall{
		"file":                     {args: []string{"-f", "pod.yaml"}, manifest: probe},
		"standard input":           {args: []string{"-f", "-"}, stdin: probe},
		"JSON":                     {args: []string{"-f", "-"}, stdin: `{"livenessProbe": {"tcpSocket": {"port": 5432}, "periodSeconds": 7}}`},
		"variable":                 {env: []string{"PROBE_AGENT_CONFIG=" + probe}},
		"file by variable":         {env: []string{"PROBE_AGENT_FILE=pod.yaml"}, manifest: probe},
		"URL":                      {args: []string{"--liveness", url, "--period", "7s"}},
		"URL by variable":          {env: []string{"PROBE_AGENT_LIVENESS=" + url, "PROBE_AGENT_PERIOD=7s"}},
		"flag over variable":       {args: []string{"--liveness", url, "--period", "7s"}, env: []string{"PROBE_AGENT_PERIOD=9s", other}},
		"file over variables":      {args: []string{"-f", "pod.yaml"}, manifest: probe, env: []string{"PROBE_AGENT_READINESS=" + url, other}},
		"file in a marked process": {args: []string{"-f", "pod.yaml"}, manifest: probe, env: []string{"PROBE_AGENT_CONTAINER=web", "PROBE_AGENT_SUPERVISOR=1"}},
	} {
		t.Run(name, func(t *testing.T) {
			call.args = append([]string{"explain", "-o", "json"}, call.args...)
			if got := call.run(t).want(0).objects(); !reflect.DeepEqual(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestExplainSaysWhatFollowsFromTheNumbers(t *testing.T) {
	t.Parallel()
	cliCall{args: []string{"explain", "-f", "pod.yaml"}, manifest: cliWorkloads}.run(t).want(0).wantStdout(`Deployment/web, container server
  startup    tcp://127.0.0.1:8080
             delay=0s timeout=1s period=5s #success=1 #failure=12
             time allowed to start: 1m0s, then it is killed; a kubelet may allow only 55s
  liveness   http://127.0.0.1:8080/healthz
             delay=0s timeout=2s period=10s #success=1 #failure=3
             time to detect: 20s to 30s, or up to 32s for a hang, then it is killed

Deployment/web, container proxy
  readiness  grpc://127.0.0.1:9000
             delay=0s timeout=1s period=250ms #success=2 #failure=3
             time to detect: 500ms to 750ms, or up to 3.25s for a hang, then it is not ready
             time to be ready again: 250ms to 500ms

Pod/worker, container worker
  liveness   exec:cat ok
             delay=15s timeout=1s period=10s #success=1 #failure=3
             time to detect: 20s to 30s, or up to 31s for a hang, then it is killed
             time allowed to start: 35s, then it is killed
`)
}

func TestExplainKnowsEveryWayToProbe(t *testing.T) {
	t.Parallel()
	const manifest = `livenessProbe:
  initialDelaySeconds: 2
  periodSeconds: 5
  allOf:
  - httpGet: {socket: /run/s, method: HEAD, expectStatus: [200, 401-403]}
  - grpc: {port: 9000, mode: TLS}
  - file: {path: beat, maxAge: 30s}`
	cliCall{args: []string{"explain", "-f", "pod.yaml"}, manifest: manifest}.run(t).want(0).wantStdout(`Pod/app, container app
  liveness   all of these, side by side within one timeout:
             - HEAD http://localhost/ via unix:/run/s
               the status must be 200 or 401-403
             - grpcs://127.0.0.1:9000
             - file:beat?maxAge=30s
               the file must have changed in the last 30s, which adds to the time to detect
             delay=2s timeout=1s period=5s #success=1 #failure=3
             time to detect: 10s to 15s, or up to 16s for a hang, then it is killed
             time allowed to start: 15s, then it is killed; a kubelet may allow only 12s
`)
	cliCall{args: []string{"explain", "-f", "pod.yaml", "-o", "json"}, manifest: manifest}.run(t).
		want(0, `"handler": "allOf"`, `"socket": "/run/s"`, `"port": 9000`, `"handler": "file"`)
}

func TestExplainAtTheEdges(t *testing.T) {
	t.Parallel()
	explain := func(manifest string, flags ...string) cliResult {
		return cliCall{args: append([]string{"explain", "-f", "pod.yaml"}, flags...), manifest: manifest}.run(t).want(0)
	}
	explain("containers: [{name: a}]").wantStdout("The input has no probes.\n")
	explain("containers: [{name: a}]", "-o", "json").wantStdout("[]\n")
	explain("startupProbe: {grpc: {port: 1}, periodSeconds: 2147483647, failureThreshold: 2147483647}").want(0, "over a century")
	explain("livenessProbe: {tcpSocket: {port: undeclared}}", "-o", "json").want(0, `"port": null`, "warning: pod.yaml:1:")
	if got := explain(cliWorkloads, "-o", "json", "--workload", "Deployment/web", "--container", "proxy").objects(); len(got) != 1 || got[0]["periodSeconds"] != 0.25 {
		t.Errorf("got %v", got)
	}
}

func TestVersionAndCompletion(t *testing.T) {
	t.Parallel()
	if out, _, code := cli(t, "version"); code != 0 || !regexp.MustCompile(`^probe-agent \S+ \(go1.+, \w+/\w+\)\n$`).MatchString(out) {
		t.Errorf("got %q and exit status %d", out, code)
	}
	for shell, mark := range map[string]string{"bash": "complete -o", "zsh": "#compdef", "fish": "complete -c", "powershell": "Register-ArgumentCompleter"} {
		cliCall{args: []string{"completion", shell}}.run(t).want(0, mark, "probe-agent")
	}
	cliCall{args: []string{"__complete", "run", "--restart-policy", ""}}.run(t).want(0, "Always\nOnFailure\nNever\n")
}
