package handlers

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/probe-agent/probe-agent/internal/process"
	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

// HookResult is what a life-cycle hook left behind.
type HookResult struct {
	// Output is the command's output or the response's body, even of a hook that failed.
	Output string
	// Cut is set when there was more output than is kept.
	Cut bool
	Err error
	// FellBack is set when an HTTPS hook met a plain HTTP server and was sent again in the clear.
	FellBack bool
}

// Hook runs a hook until it ends or ctx does. An exec hook also gets extraEnv.
func (e Environment) Hook(ctx context.Context, hook *spec.Hook, extraEnv ...spec.EnvVar) HookResult {
	switch hook.Kind() {
	case spec.KindExec:
		return e.execHook(ctx, hook.Exec.Command, extraEnv)
	case spec.KindHTTPGet:
		return e.httpHook(ctx, hook.HTTPGet)
	case spec.KindSleep:
		select {
		case <-time.After(hook.Sleep.Duration):
			return HookResult{}
		case <-ctx.Done():
			return HookResult{Err: ctx.Err()}
		}
	default:
		return HookResult{Err: fmt.Errorf("Kubernetes accepts a %s hook but never runs one", hook.Kind())} //nolint:staticcheck // a proper noun
	}
}

// execHook does not expand $(VAR), as the kubelet does not. What a hook starts in the background
// may live as long as the container.
func (e Environment) execHook(ctx context.Context, argv []string, extraEnv []spec.EnvVar) HookResult {
	output, err := e.Run(ctx, process.Command{Argv: argv, Name: argv[0], KeepGroup: true}, extraEnv, outputLimit)
	if err == nil && output.ExitCode != 0 {
		err = fmt.Errorf("command %q exited with status %d", strings.Join(argv, " "), output.ExitCode)
	}
	return HookResult{Output: e.Secrets.Hide(output.Text), Err: err}
}

// httpHook takes any status for a success, as the kubelet does.
func (e Environment) httpHook(ctx context.Context, get *spec.HTTPGet) HookResult {
	if get.Port == 0 {
		return HookResult{Err: fmt.Errorf("port %q not found", get.PortName)}
	}
	var result HookResult
	outcome := newHTTPClient(e, get, e.userAgent("kube-lifecycle")).get(ctx, func(response *http.Response) Outcome {
		body, _ := readBody(response, true) // part of a dump is still evidence
		result.Output = e.Secrets.Hide(string(body))
		return success()
	})
	if outcome.Result == status.Success {
		return result
	}
	if get.HTTPS && get.TLS == nil && strings.HasSuffix(outcome.Message, http.ErrSchemeMismatch.Error()) {
		plain := *get
		plain.HTTPS = false
		plain.Headers = slices.DeleteFunc(slices.Clone(get.Headers), func(h spec.Header) bool {
			return isInFile(h) || strings.EqualFold(h.Name, "Authorization")
		})
		if retried := e.httpHook(ctx, &plain); retried.Err == nil {
			retried.FellBack = true
			return retried
		}
	}
	return HookResult{Err: errors.New(outcome.Message)}
}
