//go:build integration

package manifest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// referenceFile reads recorded data from the directory beside the repository.
func referenceFile(t *testing.T, name string) []byte {
	t.Helper()
	const root = "../../../shared"
	if _, err := os.Stat(root); err != nil {
		t.Skipf("the reference data is not beside the repository: %v", err)
	}
	data, err := os.ReadFile(filepath.Join(root, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestAgreesWithAPIServer(t *testing.T) {
	var cases []struct {
		Name, Manifest, Error string
		Accepted              bool
	}
	if err := json.Unmarshal(referenceFile(t, "kubelet/validation.json"), &cases); err != nil || len(cases) == 0 {
		t.Fatalf("%d cases: %v", len(cases), err)
	}
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			_, err := Load([]Source{{"pod.yaml", []byte(c.Manifest)}}, Options{})
			t.Log(err)
			if (err == nil) != c.Accepted {
				t.Fatalf("got %v; the API server said %q", err, c.Error)
			}
			if rest, ok := strings.CutPrefix(c.Error, `The Pod "demo" is invalid: `); ok {
				if field, _, _ := strings.Cut(rest, ":"); !strings.Contains(err.Error(), field) {
					t.Errorf("got %v, which does not name %s", err, field)
				}
			}
		})
	}
}

func TestReadsPublicManifests(t *testing.T) {
	type entry struct {
		Workload, Container, Type, Handler                 string
		Port, SuccessThreshold, FailureThreshold           int
		InitialDelaySeconds, PeriodSeconds, TimeoutSeconds float64
	}
	var files map[string][]entry
	if err := json.Unmarshal(referenceFile(t, "manifests/expected.json"), &files); err != nil || len(files) == 0 {
		t.Fatalf("%d files: %v", len(files), err)
	}
	for name, want := range files {
		t.Run(name, func(t *testing.T) {
			result, err := Load([]Source{{name, referenceFile(t, "manifests/"+name)}}, Options{})
			if err != nil {
				t.Fatal(err)
			}
			var got []entry
			for _, pod := range result.Pods {
				for _, c := range pod.AllContainers() {
					for _, p := range c.Probes() {
						e := entry{
							pod.Workload(), c.Name, string(p.Type), string(p.Kind()), 0, p.SuccessThreshold, p.FailureThreshold,
							p.InitialDelay.Seconds(), p.Period.Seconds(), p.Timeout.Seconds(),
						}
						if endpoint := p.Endpoint(); endpoint != nil {
							e.Port = endpoint.Port
						}
						got = append(got, e)
					}
				}
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got  %v\nwant %v\nwarnings %v", got, want, result.Warnings)
			}
		})
	}
}
