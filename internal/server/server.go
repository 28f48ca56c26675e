// Package server answers for a pod: over HTTP, over the gRPC health protocol, and with a page.
// Every answer comes from held state. A request never runs a probe.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/exporter-toolkit/web"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

const (
	readTimeout  = 5 * time.Second
	writeTimeout = 15 * time.Second
	// idleTimeout outlasts the usual scrape intervals, so that Prometheus keeps its connection.
	idleTimeout     = 2 * time.Minute
	shutdownTimeout = time.Second
	maxHeaderBytes  = 16 << 10
	// maxStreams bounds the requests on one HTTP/2 connection.
	maxStreams = 16
)

// HTTP is the agent's web server.
type HTTP struct {
	listener   net.Listener
	configFile string
	log        *zap.Logger
}

// ListenHTTP takes the port and checks the exporter-toolkit configuration, if there is one, so that
// both can fail before anything has been started.
func ListenHTTP(address, configFile string, log *zap.Logger) (*HTTP, error) {
	if err := web.Validate(configFile); err != nil {
		return nil, fmt.Errorf("--web.config.file: %w", err)
	}
	listener, err := listen(address)
	if err != nil {
		return nil, fmt.Errorf("--web.listen-address: %w", err)
	}
	return &HTTP{listener: listener, configFile: configFile, log: log}, nil
}

// Serve answers requests until ctx ends, and then gives those under way a moment to finish.
func (h *HTTP) Serve(ctx context.Context, handler http.Handler) {
	// What net/http logs is a client's doing, such as a failed handshake, and could come without end.
	clientErrors, _ := zap.NewStdLogAt(h.log, zapcore.DebugLevel) // fails only for an unknown level
	ownErrors, _ := zap.NewStdLogAt(h.log, zapcore.ErrorLevel)
	server := &http.Server{
		Handler: handler, ErrorLog: clientErrors, MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: maxStreams, MaxReadFrameSize: 16 << 10, MaxReceiveBufferPerConnection: 64 << 10},
	}
	if h.configFile != "" {
		queuePasswordChecks(server)
	}
	defer h.listener.Close() // the toolkit leaves it open if its file has turned bad
	served := make(chan error, 1)
	go func() {
		toolkitLog := slog.New(slog.NewTextHandler(ownErrors.Writer(), &slog.HandlerOptions{Level: slog.LevelWarn}))
		served <- web.Serve(h.listener, server, &web.FlagConfig{WebConfigFile: &h.configFile}, toolkitLog)
	}()
	h.log.Info("serving HTTP", zap.Stringer("address", h.listener.Addr()))

	var err error
	select {
	case err = <-served:
	case <-ctx.Done():
		finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
		defer cancel()
		if server.Shutdown(finishing) != nil {
			server.Close()
		}
		err = <-served
	}
	if !errors.Is(err, http.ErrServerClosed) {
		h.log.Error("the HTTP server has stopped; probing goes on", zap.Error(err))
	}
}
