package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestMetricsPageListsWhatIsServed(t *testing.T) {
	t.Parallel()
	app := httptest.NewTLSServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer app.Close()
	a := startAgent(t, "monitor", "--readiness", app.URL, "--period", "100ms")
	a.awaitCode("/readyz", http.StatusOK)
	_, scrape := a.get("/metrics")
	page, err := os.ReadFile("../docs/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	names := func(pattern, text string) (found []string) {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			if !strings.HasPrefix(match[1], "process_") {
				found = append(found, match[1])
			}
		}
		return slices.Sorted(slices.Values(found))
	}
	served, listed := names(`(?m)^# TYPE (\w+)`, scrape), names("(?m)^\\| `(\\w+)`", string(page))
	if len(served) == 0 || !slices.Equal(served, listed) {
		t.Errorf("served: %s\nlisted: %s", served, listed)
	}
}
