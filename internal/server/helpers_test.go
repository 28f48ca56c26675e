package server

import (
	"context"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/probe-agent/probe-agent/internal/handlers"
	"github.com/probe-agent/probe-agent/internal/manifest"
	"github.com/probe-agent/probe-agent/internal/pod"
	"github.com/probe-agent/probe-agent/internal/runtimes"
)

func TestMain(m *testing.M) {
	runtime.GOMAXPROCS(1) // fake timers on two threads can crash the race detector: go.dev/issue/78156
	m.Run()
}

// quietPod has a container that is ready, one that is not yet started, and a gate. None of its probes gets to run.
func quietPod(t *testing.T) *pod.Pod {
	t.Helper()
	result, err := manifest.Load([]manifest.Source{{Name: "pod.yaml", Data: []byte(`
readinessGates: [{conditionType: example.com/warm}]
containers:
- {name: web, livenessProbe: {tcpSocket: {port: 1}, initialDelaySeconds: 3600}}
- {name: slow, startupProbe: {tcpSocket: {port: 1}, initialDelaySeconds: 3600}}`)}}, manifest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	assumed := &runtimes.Assumed{Handlers: handlers.Environment{Host: "127.0.0.1", Secrets: &handlers.Secrets{}}}
	p := pod.New(result.Pods[0], pod.Options{Runtime: assumed, Log: zap.NewNop()})
	t.Cleanup(func() {
		p.Terminate()
		p.Run()
	})
	return p
}

// ask takes a request such as "GET /status".
func ask(handler http.Handler, request, token string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(request, " ")
	r, w := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
	if token != "" {
		r.Header.Set(TokenHeader, token)
	}
	handler.ServeHTTP(w, r)
	return w
}

// serveUntilCleanup returns a context that bounds the test's calls.
func serveUntilCleanup(t *testing.T, serve func(context.Context)) context.Context {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	done := make(chan struct{})
	go func() {
		defer close(done)
		serve(ctx)
	}()
	t.Cleanup(func() {
		cancel()
		<-done
	})
	return ctx
}
