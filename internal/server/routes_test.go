package server

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestRoutes(t *testing.T) {
	metrics := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, "scraped") })
	routes := Routes(quietPod(t), metrics, nil)
	for _, c := range []struct {
		request string
		code    int
		body    string
	}{
		{"GET /metrics", 200, "scraped"},
		{"GET /status", 200, `"phase":"Running"`},
		{"GET /livez", 200, "ok\n"},
		{"HEAD /livez", 200, ""},
		{"GET /startupz", 503, "slow: startup probe has not run yet\n"},
		{"GET /readyz", 503, `readiness gate "example.com/warm"`},
		{"GET /readyz/web", 200, "ok\n"},
		{"GET /readyz/slow", 503, "slow: startup probe has not run yet\n"},
		{"GET /startupz/web", 200, "ok\n"},
		{"GET /livez/slow", 200, "ok\n"},
		{"GET /readyz/absent", 404, `no container is named "absent"`},
		{"GET /readyz/%1b%5B2J", 404, `"\x1b[2J"`},
		{"GET /readyz/", 404, ""},
		{"GET /", 200, "<html"},
		{"GET /debug/pprof/", 404, ""},
		{"POST /status", 405, ""},
		{"GET /pause?for=1m", 405, "takes POST"},
		{"GET /gates/example.com/warm?status=true", 405, "takes POST"},
	} {
		w := ask(routes, c.request, "")
		if w.Code != c.code || !strings.Contains(w.Body.String(), c.body) {
			t.Errorf("%s gave %d %q, want %d %q", c.request, w.Code, w.Body, c.code, c.body)
		}
		if w.Header().Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s lets a browser guess its type", c.request)
		}
	}
}

func TestSnapshotsTakeTurnsAndHealthDoesNotWaitForThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var entered atomic.Int32
		release := make(chan struct{})
		routes := Routes(quietPod(t), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			entered.Add(1)
			reply(w, http.StatusOK, "the start")
			<-release // a slow client
		}), nil)
		for range maxSnapshots + 1 {
			go ask(routes, "GET /metrics", "")
		}
		time.Sleep(time.Second)
		if n := entered.Load(); n != maxSnapshots {
			t.Errorf("%d requests hold a snapshot", n)
		}
		if w := ask(routes, "GET /livez", ""); w.Code != http.StatusOK {
			t.Errorf("/livez gave %d", w.Code)
		}
		gone, leave := context.WithCancel(t.Context())
		leave()
		routes.ServeHTTP(httptest.NewRecorder(), httptest.NewRequestWithContext(gone, http.MethodGet, "/metrics", nil))

		close(release)
		time.Sleep(time.Second)
		if n := entered.Load(); n != maxSnapshots+1 {
			t.Errorf("%d requests were served, want all but the one whose client left", n)
		}
	})
}

func TestCostlyAnswersLeaveHalfTheTimeToProbes(t *testing.T) {
	for cost, want := range map[time.Duration]time.Duration{
		10 * time.Millisecond: 50 * time.Millisecond,
		time.Minute:           3*time.Minute + 2*longestRest,
	} {
		synctest.Test(t, func(t *testing.T) {
			routes := Routes(quietPod(t), http.HandlerFunc(func(http.ResponseWriter, *http.Request) { time.Sleep(cost) }), nil)
			began := time.Now()
			var clients sync.WaitGroup
			for range 3 {
				clients.Go(func() { ask(routes, "GET /metrics", "") })
			}
			if clients.Wait(); time.Since(began) != want {
				t.Errorf("three answers of %s took %s, want %s", cost, time.Since(began), want)
			}
		})
	}
}
