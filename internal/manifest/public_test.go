//go:build integration

package manifest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

// publicFile reads from the directory in PUBLIC_MANIFESTS. It holds other projects' manifests, which
// are not ours to ship, and an expected.json that lists the probes of each.
func publicFile(t *testing.T, name string) []byte {
	t.Helper()
	dir := os.Getenv("PUBLIC_MANIFESTS")
	if dir == "" {
		t.Skip("PUBLIC_MANIFESTS names no directory of manifests")
	}
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestReadsPublicManifests(t *testing.T) {
	type entry struct {
		Workload, Container, Type, Handler                 string
		Port, SuccessThreshold, FailureThreshold           int
		InitialDelaySeconds, PeriodSeconds, TimeoutSeconds float64
	}
	var files map[string][]entry
	if err := json.Unmarshal(publicFile(t, "expected.json"), &files); err != nil || len(files) == 0 {
		t.Fatalf("%d files: %v", len(files), err)
	}
	for name, want := range files {
		t.Run(name, func(t *testing.T) {
			result, err := Load([]Source{{name, publicFile(t, name)}}, Options{})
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
