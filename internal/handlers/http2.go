package handlers

import (
	"context"
	"net"
	"net/http"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// exchangeHTTP2 treats the stream as cleartext, since any TLS is already in place.
func (t *httpTrip) exchangeHTTP2(request *http.Request) (*http.Response, error) {
	var onlyHTTP2 http.Protocols
	onlyHTTP2.SetUnencryptedHTTP2(true)
	stream := &rationedConn{Conn: t.stream, left: frameRation + lingerBytes}
	transport := &http.Transport{
		Protocols:              &onlyHTTP2,
		DisableCompression:     true,
		MaxResponseHeaderBytes: headerLimit,
		HTTP2:                  &http.HTTP2Config{MaxReceiveBufferPerStream: 64 << 10, MaxReadFrameSize: 16 << 10},
		DialContext:            func(context.Context, string, string) (net.Conn, error) { return stream, nil },
	}
	var err error
	// The address is never dialled, but must have a port, which a Unix socket lacks.
	if t.http2, err = transport.NewClientConn(t.ctx, "http", "probed:80"); err != nil {
		return nil, err
	}
	t.trail.reached(requestSent)
	return t.http2.RoundTrip(request.WithContext(t.ctx))
}

// wasTurnedAway recognises an HTTP/2 request that the server says it never looked at, as one does
// while it reloads. The kubelet's client sends it again. net/http exports none of these errors.
func wasTurnedAway(err error) bool {
	text := err.Error()
	return text == "http2: Transport received Server's graceful shutdown GOAWAY" || text == "http2: client conn not usable" ||
		strings.HasPrefix(text, "stream error: ") &&
			(strings.Contains(text, "; REFUSED_STREAM") || strings.HasSuffix(text, "; PROTOCOL_ERROR; received from peer"))
}

// needsHTTP1 holds for a WebSocket upgrade, which HTTP/2 cannot carry.
func needsHTTP1(request *http.Request) bool {
	return httpguts.HeaderValuesContainsToken(request.Header["Connection"], "upgrade") &&
		strings.EqualFold(request.Header.Get("Upgrade"), "websocket")
}
