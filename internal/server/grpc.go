package server

import (
	"context"
	"fmt"
	"net"
	"sync"

	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/health"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"

	"github.com/probe-agent/probe-agent/internal/pod"
	"github.com/probe-agent/probe-agent/internal/spec"
)

// GRPC is the agent's grpc.health.v1 server.
type GRPC struct {
	listener net.Listener
	log      *zap.Logger
}

// ListenGRPC takes the port, which can fail before anything has been started.
func ListenGRPC(address string, log *zap.Logger) (*GRPC, error) {
	listener, err := listen(address)
	if err != nil {
		return nil, fmt.Errorf("--grpc.listen-address: %w", err)
	}
	return &GRPC{listener: listener, log: log}, nil
}

// Serve answers Check and Watch for a pod until ctx ends.
func (g *GRPC) Serve(ctx context.Context, p *pod.Pod) {
	server := grpc.NewServer(
		grpc.ConnectionTimeout(readTimeout), grpc.MaxConcurrentStreams(maxStreams),
		grpc.MaxHeaderListSize(maxHeaderBytes), grpc.MaxRecvMsgSize(1<<10),
		grpc.ReadBufferSize(1<<10), grpc.WriteBufferSize(1<<10), grpc.StaticStreamWindowSize(64<<10-1),
	)
	verdicts := health.NewServer()
	healthpb.RegisterHealthServer(server, verdicts)
	changed := publish(p, verdicts) // before the first call, which would otherwise get SERVING

	var serving sync.WaitGroup
	defer serving.Wait()
	// A graceful stop would wait for ever on a Watch.
	defer server.Stop()
	serving.Go(func() {
		if err := server.Serve(g.listener); ctx.Err() == nil {
			g.log.Error("the gRPC server has stopped; probing goes on", zap.Error(err))
		}
	})
	g.log.Info("serving gRPC", zap.Stringer("address", g.listener.Addr()))
	for {
		select {
		case <-changed:
			changed = publish(p, verdicts)
		case <-ctx.Done():
			return
		}
	}
}

// publish returns a channel that is closed when it is time to publish again.
func publish(p *pod.Pod, verdicts *health.Server) <-chan struct{} {
	changed := p.Changed()
	for _, question := range []spec.ProbeType{spec.Startup, spec.Liveness, spec.Readiness} {
		verdict := healthpb.HealthCheckResponse_SERVING
		if len(p.Health(question)) > 0 {
			verdict = healthpb.HealthCheckResponse_NOT_SERVING
		}
		verdicts.SetServingStatus(string(question), verdict)
		if question == spec.Readiness {
			verdicts.SetServingStatus("", verdict)
		}
	}
	return changed
}
