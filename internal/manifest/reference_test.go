package manifest

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

// testdata/validation.json has manifests, and what a real kube-apiserver answered to each.
func TestAgreesWithAPIServer(t *testing.T) {
	recorded, err := os.ReadFile("testdata/validation.json")
	if err != nil {
		t.Fatal(err)
	}
	var cases []struct {
		Name, Manifest, Error string
		Accepted              bool
	}
	if err := json.Unmarshal(recorded, &cases); err != nil || len(cases) == 0 {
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
