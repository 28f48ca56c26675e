package runtimes

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/probe-agent/probe-agent/internal/handlers"
)

func TestAnAssumedProcessTakesRequestsButNoCommands(t *testing.T) {
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "dump") }))
	defer app.Close()
	c := instance(t, fmt.Sprintf(`{name: app, lifecycle: {postStart: {httpGet: {port: %d}}, preStop: {exec: {command: ["true"]}}}}`,
		app.Listener.Addr().(*net.TCPAddr).Port)).Containers[0]
	assumed, _ := (&Assumed{Handlers: handlers.Environment{Host: "127.0.0.1", Secrets: &handlers.Secrets{}}}).Start(c)
	if got := assumed.Hook(t.Context(), c.PostStart); got.Output != "dump" || got.Err != nil {
		t.Errorf("a request: got %+v", got)
	}
	if got := assumed.Hook(t.Context(), c.PreStop); !errors.Is(got.Err, errNoProcess) {
		t.Errorf("a command: got %+v", got)
	}
}
