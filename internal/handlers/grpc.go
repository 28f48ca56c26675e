package handlers

import (
	"context"
	"fmt"
	"strings"
	"syscall"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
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
	// idle is left by an attempt that passed.
	idle *grpcChannel
}

func newGRPCProbe(env Environment, p *spec.Probe) *grpcProbe {
	return &grpcProbe{
		spec: p.GRPC, timeout: p.Timeout, userAgent: env.userAgent("kube-probe"), secrets: env.Secrets,
		dialer: dialer{env.Poller, p.GRPC.Address(env.Host)}, tlsFiles: TLSFiles{Settings: p.GRPC.TLS},
	}
}

// attempt may keep a channel, without a connection, for as long as lifetime lasts.
func (p *grpcProbe) attempt(lifetime context.Context) Outcome {
	ctx, cancel := context.WithTimeout(lifetime, p.timeout)
	defer cancel()
	var witness tlsWitness
	channel, err := p.channel(lifetime, &witness)
	if err != nil {
		return unknown(err.Error())
	}
	// Dialling here keeps the error's type, and fails at once on a closed port.
	socket, err := p.dialer.dial(ctx, poll.WeSpeakFirst)
	if err != nil {
		channel.close()
		if isTimeout(err) {
			return failure(status.ReasonTimeout, p.connectTimeout())
		}
		return networkOutcome(err, p.connectError(err.Error()))
	}
	channel.offer(socket)
	outcome := p.check(ctx, channel.client)
	sockets, redialErr := channel.hangUp()
	if outcome.Result == status.Failure && isOwnTrouble(redialErr) {
		outcome = unknown(p.connectError(redialErr.Error()))
	}
	// A channel that has met trouble remembers it, and one with TLS is tied to this attempt's files.
	if outcome.Result == status.Success && !p.spec.UseTLS && sockets == 1 && channel.awaitIdle(ctx) {
		p.idle = channel
	} else {
		channel.close()
	}
	return witness.amend(outcome)
}

func (p *grpcProbe) channel(lifetime context.Context, witness *tlsWitness) (*grpcChannel, error) {
	idle := p.idle
	if p.idle = nil; idle != nil && idle.client.GetState() == connectivity.Idle {
		return idle, nil
	} else if idle != nil {
		idle.close()
	}
	security := insecure.NewCredentials()
	if p.spec.UseTLS {
		config, err := p.tlsFiles.Config()
		if err != nil {
			return nil, err
		}
		security = newWitnessedTLS(config, witness)
	}
	return newGRPCChannel(lifetime, p.dialer, security, p.userAgent)
}

func (p *grpcProbe) check(ctx context.Context, client *grpc.ClientConn) Outcome {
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
	cause, hasCause := strings.CutPrefix(s.Message(), "latest balancer error: ")
	if !hasCause && s.Code() == codes.DeadlineExceeded {
		return failure(status.ReasonTimeout, p.connectTimeout())
	}
	cause = strings.TrimPrefix(cause, "connection error: desc = ")
	reason := status.ReasonProtocol
	if strings.Contains(cause, "authentication handshake failed") || strings.Contains(cause, "tls: ") {
		reason = status.ReasonTLS
	} else if strings.Contains(cause, "preface: EOF") || strings.Contains(cause, syscall.ECONNRESET.Error()) || strings.Contains(cause, syscall.EPIPE.Error()) {
		reason = status.ReasonReset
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
