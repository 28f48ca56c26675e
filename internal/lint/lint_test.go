package lint

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

const fragile = `kind: Pod
metadata:
  name: web
spec:
  containers:
  - livenessProbe:
      exec: {command: [check]}
      failureThreshold: 1
`

func ruleIDs(findings []Finding) string {
	var ids []string
	for _, f := range findings {
		ids = append(ids, f.Rule)
	}
	return strings.Join(ids, " ")
}

func TestSilencing(t *testing.T) {
	annotated := strings.Replace(fragile, "name: web", "annotations: {probe-agent/lint-disable: liveness-short-timeout}", 1)
	pods := load(t, annotated+"---\n"+fragile)
	if got := ruleIDs(Run(pods, Options{})); got != "liveness-single-failure liveness-short-timeout liveness-single-failure" {
		t.Errorf("by annotation: got %s", got)
	}
	if got := ruleIDs(Run(pods, Options{Disabled: []string{"liveness-single-failure"}})); got != "liveness-short-timeout" {
		t.Errorf("by option: got %s", got)
	}
	if (Options{Disabled: []string{"agent-only"}}).Validate() != nil || (Options{Disabled: []string{"agentonly"}}).Validate() == nil {
		t.Error("Validate must accept exactly the names of rules")
	}
}

func TestWriteText(t *testing.T) {
	var out bytes.Buffer
	if err := WriteText(&out, Run(load(t, fragile), Options{})); err != nil {
		t.Fatal(err)
	}
	const want = `f:6:5: note: Pod/web, container app [liveness-short-timeout]
    answers slower than 1s for 10s (1 × 10s) restart the container, which turns load into restarts
    fix: set timeoutSeconds to 5 or more

f:8:7: warning: Pod/web, container app [liveness-single-failure]
    with failureThreshold 1, a single answer slower than 1s restarts the container
    fix: set failureThreshold to 3 or more

1 warning, 1 note
`
	if out.String() != want {
		t.Errorf("got\n%s", &out)
	}
}

func compact(t *testing.T, document *bytes.Buffer, err error) string {
	t.Helper()
	var out bytes.Buffer
	if err != nil || json.Compact(&out, document.Bytes()) != nil {
		t.Fatalf("not JSON: %v\n%s", err, document)
	}
	return out.String()
}

func TestMachineFormats(t *testing.T) {
	findings := []Finding{{Rule: "agent-only", Severity: Note, Workload: "Pod/a", Container: "c", Message: "m", Mend: "x"}}
	findings[0].Origin.File, findings[0].Origin.Line, findings[0].Origin.Column, findings[0].Origin.Field = "./my dir/a.yaml", 2, 3, "a.b"
	var list, empty, sarif, emptySARIF bytes.Buffer
	for _, c := range []struct{ got, want string }{
		{compact(t, &list, WriteJSON(&list, findings)), `[{"rule":"agent-only","severity":"note","file":"./my dir/a.yaml","line":2,"column":3,"field":"a.b","workload":"Pod/a","container":"c","message":"m","fix":"x"}]`},
		{compact(t, &empty, WriteJSON(&empty, nil)), `[]`},
		{compact(t, &sarif, WriteSARIF(&sarif, findings, "1.0")), `"results":[{"ruleId":"agent-only","level":"note","message":{"text":"Pod/a, container c: m. Fix: x."},"locations":[{"physicalLocation":{"artifactLocation":{"uri":"my%20dir/a.yaml"},"region":{"startLine":2,"startColumn":3}}}]}]}]}`},
		{compact(t, &emptySARIF, WriteSARIF(&emptySARIF, nil, "1.0")), `"results":[]}]}`},
	} {
		if !strings.HasSuffix(c.got, c.want) {
			t.Errorf("\ngot  %s\nwant %s", c.got, c.want)
		}
	}
}

func TestDocsListEveryRule(t *testing.T) {
	page, err := os.ReadFile("../../docs/lint.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(page), "## Rules\n")
	rows := slices.DeleteFunc(strings.Split(section, "\n"), func(line string) bool { return !strings.HasPrefix(line, "| `") })
	if len(rows) != len(Rules()) {
		t.Fatalf("the page has %d rules, and the code %d", len(rows), len(Rules()))
	}
	for i, rule := range Rules() {
		want := fmt.Sprintf("| %s | %s | %s", rule.ID, rule.Severity, rule.Summary)
		if !strings.HasPrefix(strings.ReplaceAll(rows[i], "`", ""), want) {
			t.Errorf("\ngot  %s\nwant %s", rows[i], want)
		}
	}
}
