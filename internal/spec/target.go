package spec

import (
	"cmp"
	"net"
	"net/url"
	"strconv"
	"strings"
)

// DefaultHost is where an action without a host aims, unless the user says otherwise.
const DefaultHost = "127.0.0.1"

// Address is the endpoint as host:port. An unresolved port shows as its name, or as a question mark.
func (e Endpoint) Address(defaultHost string) string {
	port := strconv.Itoa(e.Port)
	if e.Port == 0 {
		port = cmp.Or(e.PortName, "?")
	}
	return net.JoinHostPort(cmp.Or(e.Host, defaultHost), port)
}

// URL builds the request's URL as the kubelet does: the path is parsed as a URL, whose scheme and
// host are then replaced, and a path that does not parse is escaped whole.
func (h *HTTPGet) URL(defaultHost string) *url.URL {
	u, err := url.Parse(h.Path)
	if err != nil {
		u = &url.URL{Path: h.Path}
	}
	u.Scheme = "http"
	if h.HTTPS {
		u.Scheme = "https"
	}
	u.Host = h.Address(defaultHost)
	return u
}

// Target describes the action in the form of a URL flag. It shows no secret.
func (a Action) Target(defaultHost string) string {
	switch a.Kind() {
	case KindExec:
		return "exec:" + strings.Join(a.Exec.Command, " ")
	case KindHTTPGet:
		return a.HTTPGet.URL(defaultHost).Redacted()
	case KindTCPSocket:
		return "tcp://" + a.TCPSocket.Address(defaultHost)
	case KindGRPC:
		return strings.TrimSuffix("grpc://"+a.GRPC.Address(defaultHost)+"/"+a.GRPC.Service, "/")
	default:
		return "sleep:" + a.Sleep.Duration.String()
	}
}
