package lint

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/probe-agent/probe-agent/internal/manifest"
	"github.com/probe-agent/probe-agent/internal/spec"
)

func load(t *testing.T, text string) []*spec.Pod {
	t.Helper()
	result, err := manifest.Load([]manifest.Source{{Name: "f", Data: []byte(text)}}, manifest.Options{})
	if err != nil || len(result.Pods) == 0 {
		t.Fatalf("%s: no pods: %v", text, err)
	}
	return result.Pods
}

func workload(kind, container string) string {
	return "{kind: " + kind + ", spec: {template: {spec: {containers: [{" + container + "}]}}}}"
}

func liveness(fields string) string { return "livenessProbe: {" + fields + "}\n" }

func readiness(fields string) string { return "readinessProbe: {" + fields + "}\n" }

func execProbe(command string) string { return liveness("exec: {command: [" + command + "]}") }

func preStop(handler string) string { return "lifecycle: {preStop: {" + handler + "}}\n" }

const (
	get   = "httpGet: {port: 80}"
	ports = "ports: [{name: web, containerPort: 80}]\n"
)

// ruleCase has inputs on which a rule fires and on which it does not. The first that fires gives want.
type ruleCase struct {
	want         string
	fires, quiet []string
}

var ruleCases = map[string]ruleCase{
	"undeclared-port-name": {
		fires: []string{ports + liveness("httpGet: {port: http}"), preStop("httpGet: {port: web}")},
		quiet: []string{ports + liveness("httpGet: {port: web}"), liveness(get)},
		want:  `livenessProbe.httpGet.port: this container declares no port named "http", so the liveness probe can never run; declare the name under ports, or give the number`,
	},
	"tcp-socket-hook": {
		fires: []string{"lifecycle: {postStart: {tcpSocket: {port: 80}}}", preStop("tcpSocket: {port: 80}")},
		quiet: []string{preStop(get) + liveness("tcpSocket: {port: 80}")},
		want:  "lifecycle.postStart.tcpSocket: hooks do not support tcpSocket, so the postStart hook always fails and the container is killed after every start; use exec, httpGet or sleep",
	},
	"no-readiness-probe": {
		fires: []string{"image: a\n" + ports, liveness(get)},
		quiet: []string{
			ports + readiness(get), execProbe("a"), workload("Job", ports), "{containers: [{}], initContainers: [{name: i, " + ports + "}]}",
			"image: a\nports: [{name: http-metrics, containerPort: 1}, {containerPort: 53, protocol: UDP}]",
		},
		want: "ports: with no readiness probe, port 80 gets traffic from the moment that it starts, before it listens, and also while it cannot serve; add a readinessProbe, at the least tcpSocket: {port: 80}",
	},
	"liveness-other-host": {
		fires: []string{liveness("tcpSocket: {host: db, port: 1}"), execProbe("sh, -c, 'curl -f http://10.0.0.1:80/ || exit 1'")},
		quiet: []string{
			liveness("httpGet: {host: '::1', port: 1}"), liveness("httpGet: {host: localhost, port: 1}"), readiness("tcpSocket: {host: db, port: 1}"),
			execProbe("curl, 'http://$(POD_IP)/'"), execProbe("curl, --unix-socket, /s, 'http://app/'"),
		},
		want: `livenessProbe.tcpSocket.host: liveness checks "db", so an outage of 30s there restarts every replica, which mends nothing; aim liveness at the container itself, and leave dependencies to readiness`,
	},
	"liveness-single-failure": {
		fires: []string{liveness(get + ", failureThreshold: 1")},
		quiet: []string{liveness(get+", failureThreshold: 2") + readiness(get+", failureThreshold: 1")},
		want:  "livenessProbe.failureThreshold: with failureThreshold 1, a single answer slower than 1s restarts the container; set failureThreshold to 3 or more",
	},
	"liveness-before-readiness": {
		fires: []string{ports + liveness("httpGet: {port: web}, periodSeconds: 5") + readiness(get)},
		quiet: []string{liveness(get) + readiness(get), liveness("httpGet: {port: 80, path: /live}, periodSeconds: 5") + readiness(get)},
		want:  "livenessProbe: on the same check, liveness kills after 15s (3 × 5s) and readiness stops traffic only after 30s (3 × 10s), so the container dies with requests in flight; set the liveness failureThreshold to 12 or more, or give liveness a check of its own",
	},
	"start-not-covered": {
		fires: []string{liveness(get + ", initialDelaySeconds: 14"), "startupProbe: {" + get + "}\n" + liveness(get+", initialDelaySeconds: 99")},
		quiet: []string{
			liveness(get + ", initialDelaySeconds: 15"), readiness(get), "startupProbe: {" + get + ", failureThreshold: 5}\n" + liveness(get),
			liveness(get + ", periodSeconds: 2147483647, failureThreshold: 2147483647"),
		},
		want: "livenessProbe: the liveness probe allows at most 44s to start (14s + 3 × 10s), so an app that needs 45s is killed each time before it is up; add a startupProbe with the liveness check, periodSeconds: 5 and failureThreshold: 14",
	},
	"prestop-uses-grace": {
		fires: []string{
			preStop("sleep: {seconds: 30}"), preStop("exec: {command: [/bin/sleep, 1m]}"), preStop("exec: {command: [sh, -c, 'sleep 20; drain && sleep 15']}"),
			preStop("sleep: {seconds: 5}") + liveness(get+", terminationGracePeriodSeconds: 5"),
		},
		quiet: []string{
			preStop("sleep: {seconds: 29}"), preStop(get), preStop("exec: {command: [sh, -c, 'if busy; then\n\n sleep 60; fi']}"),
			preStop("exec: {command: [sh, -c, 'sleep $WAIT']}"), "terminationGracePeriodSeconds: 90\n" + preStop("sleep: {seconds: 60}"),
		},
		want: "lifecycle.preStop: preStop sleeps 30s, which uses up the pod's grace period of 30s, so the app gets only 2s between the stop signal and SIGKILL; shorten the sleep, or raise the pod's terminationGracePeriodSeconds to 60",
	},
	"shell-syntax-without-shell": {
		fires: []string{
			execProbe("ps, '|', grep, app"), execProbe("cat /tmp/ready"), execProbe("pg_isready, '--user=${PGUSER}'"),
			execProbe("check, '>/dev/null'"), preStop("exec: {command: [a, '&&', b]}"),
		},
		quiet: []string{
			execProbe("sh, -c, 'ps | grep $APP'"), execProbe("timeout, '5', bash, -c, $CHECK"), execProbe("pg_isready, -U, $(PGUSER)"),
			execProbe("grep, -E, 'a|b$', f"), execProbe("find, f, -exec, a, ';'"), execProbe("awk, '{print $NF}'"), execProbe("''"),
			"{apiVersion: example.com/v1, kind: Thing, spec: {containers: [{livenessProbe: {exec: '{{ a }}'}}]}}",
		},
		want: `livenessProbe.exec.command: the liveness probe runs without a shell, so "|" reaches "ps" as a plain argument; write the command as [sh, -c, "…"]`,
	},
	"liveness-same-as-readiness": {
		fires: []string{liveness("grpc: {port: 1}") + readiness("grpc: {port: 1}")},
		quiet: []string{liveness(get+", failureThreshold: 6") + readiness(get), liveness("grpc: {port: 1}") + readiness("grpc: {port: 1, service: a}")},
		want:  "livenessProbe: liveness and readiness make the same check and both act after 30s (3 × 10s), so an overloaded container is restarted before it can recover without traffic; set the liveness failureThreshold to 6 or more, or give liveness a check of its own",
	},
	"liveness-readiness-path": {
		fires: []string{liveness("httpGet: {port: 1, path: /readyz}"), liveness("httpGet: {port: 1, path: /health/readiness}")},
		quiet: []string{liveness("httpGet: {port: 1, path: '/already?exclude=ready'}"), readiness("httpGet: {port: 1, path: /readyz}")},
		want:  `livenessProbe.httpGet.path: liveness requests "/readyz"; a readiness path often checks dependencies, and then their outage restarts the container after 30s; use a path that checks only the process itself`,
	},
	"liveness-short-timeout": {
		fires: []string{liveness(get + ", timeout: 500ms"), liveness(get)},
		quiet: []string{liveness(get+", timeoutSeconds: 2") + readiness(get), liveness("tcpSocket: {port: 1}")},
		want:  "livenessProbe.timeout: answers slower than 500ms for 30s (3 × 10s) restart the container, which turns load into restarts; set timeoutSeconds to 5 or more",
	},
	"timeout-exceeds-period": {
		fires: []string{readiness(get + ", timeoutSeconds: 60")},
		quiet: []string{readiness(get + ", timeoutSeconds: 10")},
		want:  "readinessProbe.timeoutSeconds: attempts never overlap, so against a hung app the readiness probe acts after 180s (3 × 60s), not the 30s that its period suggests; lower the timeout to 10s, or raise the period to 60s",
	},
	"delay-instead-of-startup": {
		fires: []string{liveness(get + ", initialDelaySeconds: 120")},
		quiet: []string{liveness(get + ", initialDelaySeconds: 29"), "startupProbe: {" + get + "}\n" + liveness(get+", initialDelaySeconds: 120")},
		want:  "livenessProbe.initialDelaySeconds: a hang goes unseen for the first 120s after every start, however fast the app came up; add a startupProbe with the liveness check, periodSeconds: 5 and failureThreshold: 30, and drop the delay",
	},
	"delay-beside-startup": {
		fires: []string{"startupProbe: {" + get + "}\n" + liveness(get+", initialDelaySeconds: 3")},
		quiet: []string{"startupProbe: {" + get + ", initialDelaySeconds: 3}\n" + liveness(get), liveness(get + ", initialDelaySeconds: 3")},
		want:  "livenessProbe.initialDelaySeconds: the kubelet counts this 3s from container start, so after a start of 3s or more it begins the liveness probe at once; probe-agent counts from the startup probe's success; drop the delay, since the startup probe already holds this one back",
	},
	"exec-short-period": {
		fires: []string{readiness("exec: {command: [a]}, periodSeconds: 2")},
		quiet: []string{readiness("exec: {command: [a]}, periodSeconds: 5"), readiness(get + ", periodSeconds: 1"), "startupProbe: {exec: {command: [a]}, periodSeconds: 1}"},
		want:  "readinessProbe.periodSeconds: every 2s, the readiness probe starts a process: 1800 an hour for each replica, each far dearer than a request; set periodSeconds to 5 or more, or use httpGet, tcpSocket or grpc",
	},
	"undeclared-port-number": {
		fires: []string{ports + liveness("httpGet: {port: 8080}")},
		quiet: []string{ports + liveness(get), liveness(get), "containers: [{name: a, " + ports + "}, {ports: [{containerPort: 1}], " + liveness(get) + "}]"},
		want:  "livenessProbe.httpGet.port: the liveness probe aims at port 8080, which no container declares for TCP; if that is a slip, it always fails; correct the port, or declare containerPort: 8080",
	},
	"no-prestop": {
		fires: []string{workload("Deployment", ports)},
		quiet: []string{workload("Deployment", ports+","+preStop("sleep: {seconds: 5}")), workload("Deployment", ""), workload("Job", ports)},
		want:  "spec.template.spec.containers[0]: the stop signal comes while traffic is still routed to port 80, so a rollout drops requests unless the app goes on serving for a few of its 30s of grace; add lifecycle: {preStop: {sleep: {seconds: 5}}}",
	},
	"shell-keeps-sigterm": {
		fires: []string{"command: [sh, -c, 'migrate; serve']", "command: [/bin/bash, -o, pipefail, -ec]\nargs: ['exec >log; serve']"},
		quiet: []string{
			"command: [sh, -c, 'migrate && exec serve']", "command: [sh, -c, 'trap stop TERM; serve & wait']", "command: [sh, start.sh]",
			"command: [serve, -c, conf]", workload("Job", "command: [sh, -c, work]"),
		},
		want: "command: a shell that stays the main process does not pass SIGTERM on, so the app gets no warning and is killed when the 30s of grace are over; put exec before the script's last command, or trap the signal",
	},
	"credentials-in-header": {
		fires: []string{liveness("httpGet: {port: 1, httpHeaders: [{name: Authorization, value: hush}]}")},
		quiet: []string{liveness("httpGet: {port: 1, httpHeaders: [{name: Authorization, valueFile: f}, {name: Accept, value: a}]}")},
		want:  "livenessProbe.httpGet.httpHeaders: whoever can read the manifest or the pod can read the Authorization header of the liveness probe; serve the check without authentication or, for probe-agent alone, use valueFile",
	},
	"agent-only": {
		fires: []string{
			liveness(get + ", period: 1s"), liveness("grpc: {port: 1, mode: TLS}"), liveness("httpGet: {port: 1, expectBody: a}"),
			"lifecycle: {onProbeFailure: {" + get + "}}",
		},
		quiet: []string{liveness(get+", periodSeconds: 1") + preStop(get)},
		want:  "livenessProbe.period: only probe-agent knows period, so kubectl refuses this manifest; for a cluster, use periodSeconds",
	},
}

func findingsOf(rule string, pods []*spec.Pod) []Finding {
	return slices.DeleteFunc(Run(pods, Options{StartupTime: 45 * time.Second}), func(f Finding) bool { return f.Rule != rule })
}

func TestRules(t *testing.T) {
	for _, rule := range Rules() {
		t.Run(rule.ID, func(t *testing.T) {
			c := ruleCases[rule.ID]
			if len(c.fires) == 0 || len(c.quiet) == 0 {
				t.Fatal("each rule needs a case that fires and one that does not")
			}
			for i, input := range c.fires {
				findings := findingsOf(rule.ID, load(t, input))
				if len(findings) != 1 {
					t.Errorf("%s: got %v, want one finding", input, findings)
				} else if f := findings[0]; i == 0 && f.Origin.Field+": "+f.Message+"; "+f.Mend != c.want {
					t.Errorf("\ngot  %s: %s; %s\nwant %s", f.Origin.Field, f.Message, f.Mend, c.want)
				}
			}
			for _, input := range c.quiet {
				if findings := findingsOf(rule.ID, load(t, input)); len(findings) > 0 {
					t.Errorf("%s: got %v", input, findings)
				}
			}
		})
	}
}

func TestURLFlagsAreJudgedByTimingAlone(t *testing.T) {
	pod, err := manifest.FromFlags(manifest.ProbeFlags{Liveness: "http://u:p@web", Timeout: 2 * time.Second, FailureThreshold: 1})
	if err != nil {
		t.Fatal(err)
	}
	findings := Run([]*spec.Pod{pod}, Options{})
	if len(findings) != 1 || !strings.HasPrefix(findings[0].String(), "--liveness: Pod/app, container app: with failureThreshold 1") {
		t.Errorf("got %v", findings)
	}
}

func FuzzRun(f *testing.F) {
	for _, c := range ruleCases {
		f.Add(c.fires[0])
		f.Add(c.quiet[len(c.quiet)-1])
	}
	f.Fuzz(func(t *testing.T, input string) {
		result, err := manifest.Load([]manifest.Source{{Name: "f", Data: []byte(input)}}, manifest.Options{})
		if err != nil {
			return
		}
		for _, finding := range Run(result.Pods, Options{StartupTime: time.Minute}) {
			if finding.Origin.Line == 0 || strings.ContainsAny(finding.String(), "\n\x1b") {
				t.Errorf("misplaced or unprintable: %q", finding)
			}
		}
	})
}
