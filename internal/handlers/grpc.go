package handlers

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/peer"
	grpcstatus "google.golang.org/grpc/status"

	"github.com/probe-agent/probe-agent/internal/poll"
	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

type grpcProbe struct {
	spec      *spec.GRPC
	timeout   time.Duration
	userAgent string
	secrets   *Secrets
	dialer    dialer
	tlsFiles  TLSFiles
}

func newGRPCProbe(env Environment, p *spec.Probe) *grpcProbe {
	return &grpcProbe{
		spec: p.GRPC, timeout: p.Timeout, userAgent: env.userAgent("kube-probe"), secrets: env.Secrets,
		dialer: dialer{env.Poller, p.GRPC.Address(env.Host)}, tlsFiles: TLSFiles{Settings: p.GRPC.TLS},
	}
}

func (p *grpcProbe) attempt(ctx context.Context) Outcome {
	var witness tlsWitness
	security := insecure.NewCredentials()
	if p.spec.UseTLS {
		config, err := p.tlsFiles.Config()
		if err != nil {
			return unknown(err.Error())
		}
		security = newWitnessedTLS(config, &witness)
	}
	// Dialling here keeps the error's type, and fails at once on a closed port.
	socket, err := p.dialer.dial(ctx, poll.WeSpeakFirst)
	if err != nil {
		if isTimeout(err) {
			return failure(status.ReasonTimeout, p.connectTimeout())
		}
		return networkOutcome(err, p.connectError(err.Error()))
	}
	return witness.amend(p.check(ctx, socket, security))
}

func (p *grpcProbe) check(ctx context.Context, socket politeConn, security credentials.TransportCredentials) Outcome {
	unused := make(chan politeConn, 1)
	unused <- socket
	defer func() {
		select {
		case socket := <-unused:
			socket.Close()
		default:
		}
	}()
	client, err := grpc.NewClient("passthrough:///"+strings.ReplaceAll(p.dialer.address, "%", "%25"),
		grpc.WithTransportCredentials(security),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) {
			select {
			case socket := <-unused:
				return socket, nil
			default:
				return p.dialer.dial(ctx, poll.WeSpeakFirst)
			}
		}),
		grpc.WithUserAgent(p.userAgent),
		grpc.WithDisableServiceConfig(), grpc.WithIdleTimeout(0),
		grpc.WithMaxHeaderListSize(headerLimit),
		// One small message goes each way: no large buffers, and no pings to size the window.
		grpc.WithReadBufferSize(1<<10), grpc.WithWriteBufferSize(1<<10), grpc.WithStaticStreamWindowSize(64<<10-1),
	)
	if err != nil {
		return unknown(p.connectError(err.Error()))
	}
	defer client.Close()

	// Like the kubelet, give a server that has accepted the connection all of the timeout to start
	// speaking gRPC. A certificate that we verify and refuse will not get better.
	var server peer.Peer
	response, err := healthpb.NewHealthClient(client).Check(ctx, &healthpb.HealthCheckRequest{Service: p.spec.Service},
		grpc.WaitForReady(p.spec.TLS == nil), grpc.Peer(&server), grpc.MaxCallRecvMsgSize(headerLimit))
	switch {
	case err != nil && server.Addr == nil:
		return p.connectFailure(grpcstatus.Convert(err))
	case err != nil:
		return p.callFailure(ctx, err)
	case response.GetStatus() != healthpb.HealthCheckResponse_SERVING:
		return failure(status.ReasonNotServing, fmt.Sprintf("service unhealthy (responded with %q)", response.GetStatus()))
	default:
		return success()
	}
}

func (p *grpcProbe) connectTimeout() string {
	return fmt.Sprintf("timeout: failed to connect service %q within %s: context deadline exceeded", p.dialer.address, p.timeout)
}

func (p *grpcProbe) connectError(cause string) string {
	return fmt.Sprintf("error: failed to connect service at %q: %s", p.dialer.address, cause)
}

// connectFailure judges by the text, which is all that grpc-go passes on of a connection's error.
func (p *grpcProbe) connectFailure(s *grpcstatus.Status) Outcome {
	_, cause, hasCause := strings.Cut(s.Message(), "connection error: desc = ")
	if !hasCause && s.Code() == codes.DeadlineExceeded {
		return failure(status.ReasonTimeout, p.connectTimeout())
	}
	if !hasCause {
		cause = s.Message()
	}
	reason := status.ReasonProtocol
	if strings.Contains(cause, "authentication handshake failed") || strings.Contains(cause, "tls: ") {
		reason = status.ReasonTLS
	}
	cause = p.secrets.Hide(cause)
	if s.Code() == codes.DeadlineExceeded {
		return failure(reason, p.connectTimeout()+"; the port is open, but: "+cause)
	}
	return failure(reason, p.connectError(cause))
}

func (p *grpcProbe) callFailure(ctx context.Context, err error) Outcome {
	s := grpcstatus.Convert(err)
	// The server knows our deadline, and may cancel the call a moment before we notice it.
	if deadline, _ := ctx.Deadline(); s.Code() == codes.DeadlineExceeded || !time.Now().Before(deadline) {
		return failure(status.ReasonTimeout, fmt.Sprintf("timeout: health rpc did not complete within %s", p.timeout))
	}
	if s.Code() == codes.Unimplemented {
		return failure(status.ReasonProtocol,
			"error: this server does not implement the grpc health protocol (grpc.health.v1.Health): "+p.secrets.Hide(s.Message()))
	}
	reason := status.ReasonStatus
	if s.Code() == codes.Unavailable && strings.Contains(s.Message(), "error reading from server") {
		reason = status.ReasonReset
	}
	return failure(reason, "error: health rpc probe failed: "+p.secrets.Hide(err.Error()))
}

// witnessedTLS lets a witness see the handshakes that fail, too.
type witnessedTLS struct {
	credentials.TransportCredentials
	witness *tlsWitness
}

func newWitnessedTLS(config *tls.Config, witness *tlsWitness) witnessedTLS {
	return witnessedTLS{credentials.NewTLS(witness.watch(config)), witness}
}

func (w witnessedTLS) ClientHandshake(ctx context.Context, authority string, socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	secured, info, err := w.TransportCredentials.ClientHandshake(ctx, authority, socket)
	w.witness.failed(err)
	return secured, info, err
}
