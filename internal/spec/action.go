package spec

import "time"

// HandlerKind names a kind of action by its manifest key.
type HandlerKind string

// The kinds of action. Probes have no sleep, and hooks no grpc.
const (
	KindExec      HandlerKind = "exec"
	KindHTTPGet   HandlerKind = "httpGet"
	KindTCPSocket HandlerKind = "tcpSocket"
	KindGRPC      HandlerKind = "grpc"
	KindSleep     HandlerKind = "sleep"
)

// Action is what a probe or a hook does. Exactly one field is set.
// It holds no source positions, so two actions can be compared.
type Action struct {
	Exec      *Exec
	HTTPGet   *HTTPGet
	TCPSocket *TCPSocket
	GRPC      *GRPC
	Sleep     *Sleep
}

// Kind names the field that is set.
func (a Action) Kind() HandlerKind {
	switch {
	case a.Exec != nil:
		return KindExec
	case a.HTTPGet != nil:
		return KindHTTPGet
	case a.TCPSocket != nil:
		return KindTCPSocket
	case a.GRPC != nil:
		return KindGRPC
	}
	return KindSleep
}

// Endpoint is where a network action aims, or nil for the others.
func (a Action) Endpoint() *Endpoint {
	switch {
	case a.HTTPGet != nil:
		return &a.HTTPGet.Endpoint
	case a.TCPSocket != nil:
		return &a.TCPSocket.Endpoint
	case a.GRPC != nil:
		return &a.GRPC.Endpoint
	}
	return nil
}

// Endpoint is a host and a port.
type Endpoint struct {
	// Host is empty where the agent's default applies.
	Host string
	// Port is 0 where it could not be resolved.
	Port int
	// PortName is set where the port was given by name.
	PortName string
}

// Exec runs a program, without a shell.
type Exec struct {
	// Command is as written, with $(VAR) unexpanded.
	Command []string
}

// HTTPGet sends a GET request.
type HTTPGet struct {
	Endpoint
	Path    string
	HTTPS   bool
	Headers []Header
	// HTTP2 is cleartext HTTP/2 with prior knowledge.
	HTTP2 bool
	// ExpectBody is a valid regular expression, or empty.
	ExpectBody string
	// TLS turns verification on. It is set only with HTTPS.
	TLS *TLS
}

// Header is one request header, with its value in place or in a file.
type Header struct{ Name, Value, ValueFile string }

// TLS says how to verify a server and how to prove ourselves to it.
type TLS struct{ CAFile, CertFile, KeyFile, ServerName string }

// TCPSocket opens a connection and closes it.
type TCPSocket struct{ Endpoint }

// GRPC calls grpc.health.v1.Health/Check. Only a URL can give it a host.
type GRPC struct {
	Endpoint
	Service string
	// UseTLS is mode: TLS, or implied by TLS.
	UseTLS bool
	// TLS turns verification on.
	TLS *TLS
}

// Sleep waits.
type Sleep struct{ Duration time.Duration }
