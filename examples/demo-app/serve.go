package main

import (
	"context"
	"fmt"
	"log"
	"net"
	"net/http"
	"runtime/pprof"
	"time"

	"google.golang.org/grpc"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
)

type addresses struct{ http, tcp, grpc string }

func serve(at addresses, h *health) {
	listen(at.http, (&http.Server{Handler: routes(h), ReadHeaderTimeout: 5 * time.Second}).Serve)
	listen(at.tcp, acceptAndClose)
	server := grpc.NewServer()
	healthpb.RegisterHealthServer(server, grpcHealth{health: h})
	listen(at.grpc, server.Serve)
	log.Print("serving")
}

func listen(address string, serve func(net.Listener) error) {
	if address == "" {
		return
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		log.Fatal(err)
	}
	go func() { log.Fatal(serve(listener)) }()
}

func routes(h *health) http.Handler {
	answer := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			// Closing an idle connection instead would race with the client's next request.
			if h.draining.Load() {
				w.Header().Set("Connection", "close")
			}
			if h.healthy() {
				fmt.Fprintln(w, text)
			} else {
				http.Error(w, "sick", http.StatusInternalServerError)
			}
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", answer(h.greeting))
	mux.HandleFunc("/healthz", answer("ok"))
	mux.HandleFunc("/ready", answer("ok"))
	mux.HandleFunc("/debug/goroutines", func(w http.ResponseWriter, _ *http.Request) {
		_ = pprof.Lookup("goroutine").WriteTo(w, 1) // fails only if the client has gone
	})
	return mux
}

func acceptAndClose(listener net.Listener) error {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		conn.Close()
	}
}

type grpcHealth struct {
	healthpb.UnimplementedHealthServer
	health *health
}

func (g grpcHealth) Check(context.Context, *healthpb.HealthCheckRequest) (*healthpb.HealthCheckResponse, error) {
	if g.health.healthy() {
		return &healthpb.HealthCheckResponse{Status: healthpb.HealthCheckResponse_SERVING}, nil
	}
	return &healthpb.HealthCheckResponse{Status: healthpb.HealthCheckResponse_NOT_SERVING}, nil
}
