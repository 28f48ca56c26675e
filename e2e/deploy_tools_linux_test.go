//go:build integration

package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"
)

// deployRun runs a program to its end and returns its standard output. Any failure ends the test.
func deployRun(t *testing.T, name string, args ...string) string {
	t.Helper()
	return deployRunCommand(t, exec.Command(name, args...))
}

func deployRunCommand(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, stderr.String())
	}
	return strings.TrimSpace(string(stdout))
}

// deployRepoPath makes a path from the top of the repository absolute.
func deployRepoPath(t *testing.T, path string) string {
	t.Helper()
	absolute, err := filepath.Abs(filepath.Join("..", path))
	if err != nil {
		t.Fatal(err)
	}
	return absolute
}

func deployRead(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// deployDecode reads YAML, or JSON, into a value.
func deployDecode(t *testing.T, text string, into any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), into); err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
}

// deployReplace insists on a match, so that a test cannot lose its grip on a file unnoticed.
func deployReplace(t *testing.T, text, old, replacement string) string {
	t.Helper()
	if !strings.Contains(text, old) {
		t.Fatalf("no %q in\n%s", old, text)
	}
	return strings.ReplaceAll(text, old, replacement)
}

// deployAwaitAgent waits for an agent that something else started on the default port.
func deployAwaitAgent(t *testing.T) *agent {
	t.Helper()
	const address = "127.0.0.1:9911"
	a := &agent{program: &program{t: t}, address: address, url: "http://" + address}
	deployAwaitOK(t, a.url+"/status")
	return a
}

func deployAwaitOK(t *testing.T, url string) {
	t.Helper()
	eventually(t, url+" to answer 200", func() bool {
		code, _, err := fetch(url)
		return err == nil && code == http.StatusOK
	})
}
