package lint

import (
	"fmt"
	"net/netip"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/probe-agent/probe-agent/internal/spec"
)

// sharesCheck reports whether liveness and readiness ask the same question.
func (s subject) sharesCheck() bool {
	return s.Liveness != nil && s.Readiness != nil && reflect.DeepEqual(essence(s.Liveness.Action), essence(s.Readiness.Action))
}

// essence drops the differences in spelling between two actions that do the same.
func essence(a spec.Action) spec.Action {
	switch {
	case a.HTTPGet != nil:
		a.HTTPGet = new(*a.HTTPGet)
		a.HTTPGet.Path = strings.TrimPrefix(a.HTTPGet.Path, "/")
		a.HTTPGet.Headers = nil
	case a.TCPSocket != nil:
		a.TCPSocket = new(*a.TCPSocket)
	default:
		return a
	}
	if e := a.Endpoint(); e.Port != 0 {
		e.PortName = ""
	}
	return a
}

func (s subject) slowerLiveness() string {
	return fmt.Sprintf("set the liveness failureThreshold to %d or more, or give liveness a check of its own",
		2*periodsIn(window(s.Readiness), s.Liveness.Period))
}

func livenessBeforeReadiness(s subject) []remark {
	if !s.sharesCheck() || window(s.Liveness) >= window(s.Readiness) {
		return nil
	}
	return s.at("livenessProbe.failureThreshold",
		fmt.Sprintf("on the same check, liveness kills after %s (%s) and readiness stops traffic only after %s (%s), so the container dies with requests in flight",
			seconds(window(s.Liveness)), arithmetic(s.Liveness), seconds(window(s.Readiness)), arithmetic(s.Readiness)),
		s.slowerLiveness())
}

func livenessSameAsReadiness(s subject) []remark {
	if !s.sharesCheck() || window(s.Liveness) != window(s.Readiness) {
		return nil
	}
	return s.at("livenessProbe.failureThreshold",
		fmt.Sprintf("liveness and readiness make the same check and both act after %s (%s), so an overloaded container is restarted before it can recover without traffic",
			seconds(window(s.Liveness)), arithmetic(s.Liveness)),
		s.slowerLiveness())
}

func livenessOtherHost(s subject) []remark {
	if s.Liveness == nil || s.fromFlags() {
		return nil
	}
	host, field := targetHost(s.Liveness.Action)
	if isLocal(host) {
		return nil
	}
	return s.at("livenessProbe."+field,
		fmt.Sprintf("liveness checks %s, so an outage of %s there restarts every replica, which mends nothing", excerpt(host), seconds(window(s.Liveness))),
		"aim liveness at the container itself, and leave dependencies to readiness")
}

// targetHost finds the host that an action contacts, and the field that names it.
func targetHost(a spec.Action) (host, field string) {
	if e := a.Endpoint(); e != nil {
		return e.Host, string(a.Kind()) + ".host"
	}
	fetches := false
	for word := range strings.FieldsSeq(strings.Join(a.Exec.Command, " ")) {
		word = strings.Trim(word, `"';`)
		fetches = fetches || path.Base(word) == "curl" || path.Base(word) == "wget"
		if u, err := url.Parse(word); fetches && err == nil && u.Host != "" {
			host = u.Hostname()
		}
		if word == "--unix-socket" || word == "--resolve" {
			return "", "" // the URL's host is then only a name
		}
	}
	return host, "exec.command"
}

// isLocal gives a host that is yet to be filled in the benefit of the doubt.
func isLocal(host string) bool {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback() || address.IsUnspecified()
	}
	name := strings.TrimSuffix(strings.ToLower(host), ".")
	return name == "" || name == "localhost" || strings.HasSuffix(name, ".localhost") || strings.ContainsAny(name, "${")
}

func livenessReadinessPath(s subject) []remark {
	if s.Liveness == nil || s.Liveness.HTTPGet == nil {
		return nil
	}
	route := s.Liveness.HTTPGet.URL(spec.DefaultHost).Path
	words := strings.FieldsFunc(strings.ToLower(route), func(r rune) bool { return !unicode.IsLetter(r) })
	if !slices.ContainsFunc(words, func(w string) bool { return strings.HasPrefix(w, "ready") || strings.HasPrefix(w, "readiness") }) {
		return nil
	}
	return s.at("livenessProbe.httpGet.path",
		fmt.Sprintf("liveness requests %s; a readiness path often checks dependencies, and then their outage restarts the container after %s",
			excerpt(route), seconds(window(s.Liveness))),
		"use a path that checks only the process itself")
}

func livenessSingleFailure(s subject) []remark {
	if s.Liveness == nil || s.Liveness.FailureThreshold != 1 {
		return nil
	}
	return s.at("livenessProbe.failureThreshold",
		fmt.Sprintf("with failureThreshold 1, a single answer slower than %s restarts the container", seconds(s.Liveness.Timeout)),
		"set failureThreshold to 3 or more")
}

func livenessShortTimeout(s subject) []remark {
	p := s.Liveness
	// The kernel accepts a connection however busy the app is.
	if p == nil || p.Timeout > time.Second || p.TCPSocket != nil {
		return nil
	}
	return s.at(s.timingField(p, "timeout"),
		fmt.Sprintf("answers slower than %s for %s (%s) restart the container, which turns load into restarts",
			seconds(p.Timeout), seconds(window(p)), arithmetic(p)),
		fmt.Sprintf("set timeoutSeconds to %d or more", min(max(p.Period/time.Second, 2), 5)))
}
