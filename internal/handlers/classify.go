package handlers

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/probe-agent/probe-agent/internal/spec"
	"github.com/probe-agent/probe-agent/internal/status"
)

// Reasons lists the reasons for which a kind of probe can fail.
func Reasons(kind spec.HandlerKind) []status.Reason {
	dial := []status.Reason{status.ReasonTimeout, status.ReasonRefused, status.ReasonReset, status.ReasonDNS, status.ReasonError}
	switch kind {
	case spec.KindExec:
		return []status.Reason{status.ReasonTimeout, status.ReasonExitCode}
	case spec.KindHTTPGet:
		return append(dial, status.ReasonTLS, status.ReasonProtocol, status.ReasonStatus, status.ReasonRedirect, status.ReasonBody)
	case spec.KindGRPC:
		return append(dial, status.ReasonTLS, status.ReasonProtocol, status.ReasonStatus, status.ReasonNotServing)
	default:
		return dial
	}
}

// networkOutcome judges an error from a connection. The agent's own trouble is never the app's fault.
func networkOutcome(err error, message string) Outcome {
	if isOwnTrouble(err) {
		return unknown(message)
	}
	return failure(networkReason(err), message)
}

// isOwnTrouble recognises running out of descriptors, local ports or memory.
func isOwnTrouble(err error) bool {
	shortages := []syscall.Errno{
		syscall.EMFILE, syscall.ENFILE, syscall.EADDRNOTAVAIL, syscall.EADDRINUSE,
		syscall.ENOBUFS, syscall.ENOMEM, syscall.EAGAIN, syscall.ENOSPC,
	}
	// The resolver passes its errors on as text.
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	return slices.ContainsFunc(shortages, func(shortage syscall.Errno) bool {
		return errors.Is(err, shortage) || isLookup && strings.Contains(lookup.Err, shortage.Error())
	})
}

func networkReason(err error) status.Reason {
	lookup, isLookup := errors.AsType[*net.DNSError](err)
	operation, isOperation := errors.AsType[*net.OpError](err)
	switch {
	case isLookup && !lookup.IsTimeout:
		return status.ReasonDNS
	case isLookup, isTimeout(err):
		return status.ReasonTimeout
	case errors.Is(err, syscall.ECONNREFUSED):
		return status.ReasonRefused
	case errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE), errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return status.ReasonReset
	case isTLSError(err), isOperation && operation.Op == "remote error":
		return status.ReasonTLS
	case isOperation:
		return status.ReasonError
	default:
		return status.ReasonProtocol
	}
}

func isTimeout(err error) bool {
	return errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, syscall.ETIMEDOUT)
}

func isTLSError(err error) bool {
	_, isHandshake := errors.AsType[handshakeError](err)
	_, isRecord := errors.AsType[tls.RecordHeaderError](err)
	return isHandshake || isRecord || errors.Is(err, http.ErrSchemeMismatch)
}

// handshakeError marks an error from a TLS handshake, most of which have no type of their own.
type handshakeError struct{ error }

func (e handshakeError) Unwrap() error { return e.error }
