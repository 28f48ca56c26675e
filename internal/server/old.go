package server

import (
	"context"
	"net/http"

	"go.uber.org/zap"
)

// HTTP is the web port alone. New code uses Listen.
type HTTP struct{ port *httpPort }

// GRPC is the gRPC port alone. New code uses Listen.
type GRPC struct{ port *grpcPort }

// ListenHTTP takes the web port.
func ListenHTTP(address, configFile string, log *zap.Logger) (*HTTP, error) {
	port, err := listenHTTP(Options{WebAddress: address, WebConfigFile: configFile, Log: log})
	return &HTTP{port}, err
}

// ListenGRPC takes the gRPC port.
func ListenGRPC(address string, log *zap.Logger) (*GRPC, error) {
	port, err := listenGRPC(Options{GRPCAddress: address, Log: log})
	return &GRPC{port}, err
}

// Serve answers until ctx ends.
func (h *HTTP) Serve(ctx context.Context, routes http.Handler) { h.port.serve(ctx, routes) }

// Serve answers until ctx ends.
func (g *GRPC) Serve(ctx context.Context, p Pod) { g.port.serve(ctx, p) }

// Routes is every path of a pod.
func Routes(p Pod, metrics http.Handler, token TokenSource) http.Handler {
	return podRoutes(p, metrics, token)
}
