package manifest

import (
	"cmp"
	"regexp/syntax"
	"strings"
	"time"

	"github.com/probe-agent/probe-agent/internal/spec"
)

// readAction reads the one handler of a probe or a hook. Where a field was unknown it is probably
// the handler, misspelt, and the lack of one is not reported on top.
func (r containerReader) readAction(v value, handlers []string, allFieldsKnown bool) spec.Action {
	var action spec.Action
	first := ""
	for _, key := range handlers {
		handler := v.get(key)
		if !handler.present() {
			continue
		}
		if first != "" {
			handler.failf("may not specify more than 1 handler type; keep either %s or %s", first, key)
		}
		first = cmp.Or(first, key)
		action = r.readHandler(handler, spec.HandlerKind(key))
	}
	if first == "" && allFieldsKnown {
		v.failf("must specify a handler type: %s", joinWords(handlers, "or"))
	}
	return action
}

func (r containerReader) readHandler(v value, kind spec.HandlerKind) spec.Action {
	switch kind {
	case spec.KindExec:
		return spec.Action{Exec: readExec(v)}
	case spec.KindHTTPGet:
		return spec.Action{HTTPGet: r.readHTTPGet(v)}
	case spec.KindTCPSocket:
		known := v.allowOnly("port", "host")
		return spec.Action{TCPSocket: &spec.TCPSocket{Endpoint: r.readEndpoint(v, known)}}
	case spec.KindGRPC:
		return spec.Action{GRPC: r.readGRPC(v)}
	default:
		return spec.Action{Sleep: r.readSleep(v)}
	}
}

func readExec(v value) *spec.Exec {
	command := v.get("command")
	if v.allowOnly("command") && command.require() && command.is(typeList) && command.length() == 0 {
		command.failf("is empty; must name a program")
	}
	return &spec.Exec{Command: command.texts()}
}

func (r containerReader) readHTTPGet(v value) *spec.HTTPGet {
	known := v.allowOnly("port", "path", "host", "scheme", "httpHeaders", "protocol", "expectBody", "tls")
	protocol, tls := r.extension(v, "protocol"), r.extension(v, "tls")
	get := &spec.HTTPGet{
		Endpoint:   r.readEndpoint(v, known),
		Path:       cmp.Or(v.get("path").text(), "/"),
		HTTPS:      oneOf(v.get("scheme"), "HTTP", "HTTPS") == "HTTPS",
		HTTP2:      oneOf(protocol, "HTTP1", "HTTP2") == "HTTP2",
		ExpectBody: readPattern(r.extension(v, "expectBody")),
		TLS:        readTLS(tls),
	}
	for item := range v.get("httpHeaders").concealed().items() {
		get.Headers = append(get.Headers, r.readHeader(item))
	}
	switch {
	case get.HTTP2 && get.HTTPS:
		protocol.failf("HTTP2 is only supported with scheme HTTP; HTTPS negotiates it by itself")
	case get.HTTP2 && get.Host != "":
		v.get("host").failf("must be empty when protocol is HTTP2")
	case get.TLS != nil && !get.HTTPS && !v.get("scheme").isTemplate():
		tls.failf("needs scheme: HTTPS")
	}
	return get
}

func readPattern(v value) string {
	const maxLength = 1024 // parsing costs far more than reading
	pattern := v.text()
	if len(pattern) > maxLength {
		v.failf("must be at most %d characters", maxLength)
	} else if _, err := syntax.Parse(pattern, syntax.Perl); err != nil {
		v.failf("is not a regular expression: %q", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	return pattern
}

func (r containerReader) readHeader(v value) spec.Header {
	known := v.allowOnly("name", "value", "valueFile")
	name, file := v.get("name"), r.extension(v, "valueFile")
	header := spec.Header{Name: name.text(), Value: v.get("value").text(), ValueFile: file.text()}
	if (known || !v.present()) && name.require() && name.expect(typeString) {
		if err := spec.ValidateHeaderName(header.Name); err != nil {
			name.failf("%v", err) // the name may be a whole header, value and all
		}
	}
	if header.Value != "" && header.ValueFile != "" {
		file.failf("may not be set beside value; keep one of them")
	}
	r.pod.Secrets = append(r.pod.Secrets, headerSecrets(header)...)
	return header
}

func readTLS(v value) *spec.TLS {
	if !v.allowOnly("caFile", "certFile", "keyFile", "serverName") {
		return nil
	}
	tls := &spec.TLS{
		CAFile: v.get("caFile").text(), ServerName: v.get("serverName").text(),
		CertFile: v.get("certFile").text(), KeyFile: v.get("keyFile").text(),
	}
	if (tls.CertFile == "") != (tls.KeyFile == "") {
		v.failf("needs both certFile and keyFile, or neither")
	}
	return tls
}

func (r containerReader) readGRPC(v value) *spec.GRPC {
	known := v.allowOnly("port", "service", "mode", "tls")
	tls := r.extension(v, "tls")
	mode := oneOf(r.extension(v, "mode"), "Plaintext", "TLS")
	grpc := &spec.GRPC{Service: v.get("service").text(), TLS: readTLS(tls)}
	grpc.UseTLS = mode == "TLS" || grpc.TLS != nil
	if mode == "Plaintext" && grpc.TLS != nil {
		tls.failf("may not be set with mode: Plaintext")
	}
	if port := v.get("port"); port.is(typeString) && spec.ValidatePortName(port.peekText()) == nil {
		port.failf("is %s; must be a number, since a grpc probe cannot name its port", port.shown())
	} else if r.hasPort(port, known) {
		grpc.Port = readPortNumber(port)
	}
	return grpc
}

func (r containerReader) readSleep(v value) *spec.Sleep {
	v.allowOnly("seconds")
	seconds := v.get("seconds")
	d, _ := seconds.longSeconds()
	if d < 0 || d > r.pod.GracePeriod {
		seconds.failf("is %s; must be between 0 and terminationGracePeriodSeconds (%d)", seconds.shown(), r.pod.GracePeriod/time.Second)
	}
	return &spec.Sleep{Duration: d}
}

// hasPort lets a custom resource go without a port, or with 0, which its controller fills in.
func (r containerReader) hasPort(port value, allFieldsKnown bool) bool {
	if r.workload.custom {
		return port.present() && port.node.Value != "0"
	}
	return port.present() || allFieldsKnown && port.require()
}

func (r containerReader) readEndpoint(v value, allFieldsKnown bool) spec.Endpoint {
	endpoint := spec.Endpoint{Host: v.get("host").text()}
	switch port := v.get("port"); {
	case !r.hasPort(port, allFieldsKnown) || port.isTemplate():
	case port.is(typeString):
		endpoint.PortName = port.validText(spec.ValidatePortName)
		for _, declared := range r.container.Ports {
			if declared.Name == endpoint.PortName {
				endpoint.Port = declared.Number
			}
		}
	default:
		endpoint.Port = readPortNumber(port)
	}
	return endpoint
}

// unresolvedPort describes the port of a probe or a hook that has no number.
func unresolvedPort(v value, action spec.Action) (spec.Problem, bool) {
	endpoint := action.Endpoint()
	if endpoint == nil || endpoint.Port != 0 {
		return spec.Problem{}, false
	}
	port := v.peek(string(action.Kind())).peek("port")
	if endpoint.PortName != "" {
		return port.problem("port %s not found; declare it under this container's ports, or give a number", quote(endpoint.PortName)), true
	}
	// A template has been reported as such.
	return port.problem("is not set, so there is nothing to probe; give a port"), !strings.Contains(port.peekText(), "{{")
}
