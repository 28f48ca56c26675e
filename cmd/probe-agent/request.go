package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/net/http/httpguts"

	"github.com/probe-agent/probe-agent/internal/manifest"
	"github.com/probe-agent/probe-agent/internal/spec"
)

// requestFlags give the URL of `check` what a manifest has fields for.
type requestFlags struct {
	headers, headerFiles []string
	expectBody           string
	http2                bool
	useTLS, verify       bool
	tls                  *spec.TLS
}

func addRequestFlags(cmd *cobra.Command) *requestFlags {
	flags := cmd.Flags()
	r := &requestFlags{tls: addTLSFlags(flags)}
	flags.StringArrayVarP(&r.headers, "header", "H", nil, "request header, as `'Name: value'` (repeatable)")
	flags.StringArrayVar(&r.headerFiles, "header-file", nil, "request header whose value is in a file, as `Name=FILE` (repeatable)")
	flags.StringVar(&r.expectBody, "expect-body", "", "`regexp` that the body must match")
	flags.BoolVar(&r.http2, "http2", false, "speak cleartext HTTP/2")
	flags.BoolVar(&r.useTLS, "tls", false, "speak gRPC over TLS, verifying nothing")
	flags.BoolVar(&r.verify, "tls.verify", false, "verify the server, as any other --tls.* flag also does")
	return r
}

func addTLSFlags(flags *pflag.FlagSet) *spec.TLS {
	var tls spec.TLS
	flags.StringVar(&tls.CAFile, "tls.ca-file", "", "PEM `file` of the authorities to trust, in place of the system's")
	flags.StringVar(&tls.CertFile, "tls.cert-file", "", "PEM `file` of the client certificate")
	flags.StringVar(&tls.KeyFile, "tls.key-file", "", "PEM `file` of the client certificate's key")
	flags.StringVar(&tls.ServerName, "tls.server-name", "", "`name` to expect in the server's certificate")
	return &tls
}

// load makes the pod to check: from the URL in args, or else from the input flags.
func (r *requestFlags) load(in *input, args []string) (*spec.Pod, []spec.Problem, error) {
	shapesHTTP := in.typed("header", "header-file", "expect-body", "http2")
	shapesTLS := in.typed("tls", "tls.verify", "tls.ca-file", "tls.cert-file", "tls.key-file", "tls.server-name")
	if len(args) == 0 {
		if shapesHTTP || shapesTLS {
			return nil, nil, errors.New("header and TLS flags go with a URL argument; a manifest has fields for them")
		}
		return in.probed()
	}
	if in.typed("file", "startup", "liveness", "readiness") {
		return nil, nil, errors.New("give a URL argument or other probes, not both")
	}
	if in.typed("workload", "container") {
		return nil, nil, errors.New("--workload and --container choose within a manifest, and do not go with a URL argument")
	}
	if err := in.checkHost(); err != nil {
		return nil, nil, err
	}
	// Parsing first keeps the errors from naming a flag that was not used.
	if _, err := manifest.ParseURL(args[0]); err != nil {
		if !strings.Contains(args[0], ":") {
			err = fmt.Errorf("%w; a manifest goes after -f", err)
		}
		return nil, nil, err
	}
	pod, err := manifest.FromFlags(manifest.ProbeFlags{Readiness: args[0], Timeout: in.urls.Timeout})
	if err != nil {
		return nil, nil, err
	}
	if (r.tls.CertFile == "") != (r.tls.KeyFile == "") {
		return nil, nil, errors.New("--tls.cert-file and --tls.key-file go together")
	}
	if !r.verify && *r.tls == (spec.TLS{}) {
		r.tls = nil
	}
	switch p := pod.Containers[0].Readiness; {
	case p.HTTPGet == nil && shapesHTTP:
		err = errors.New("--header, --header-file, --expect-body and --http2 need an http:// or https:// URL")
	case p.GRPC != nil:
		p.GRPC.TLS, p.GRPC.UseTLS = r.tls, p.GRPC.UseTLS || r.useTLS || r.tls != nil
	case shapesTLS && (p.HTTPGet == nil || !p.HTTPGet.HTTPS):
		err = errors.New("TLS flags need an https:// or grpc:// URL")
	case p.HTTPGet != nil:
		err = r.shape(pod, p.HTTPGet)
	}
	return pod, nil, err
}

func (r *requestFlags) shape(pod *spec.Pod, get *spec.HTTPGet) error {
	if get.HTTPS {
		get.TLS = r.tls
	} else {
		get.HTTP2 = r.http2 // over TLS it is offered anyway
	}
	if _, err := regexp.Compile(r.expectBody); err != nil {
		return fmt.Errorf("--expect-body: %w", err)
	}
	get.ExpectBody = r.expectBody
	for _, header := range r.headers {
		name, value, ok := strings.Cut(header, ":")
		if value = strings.TrimSpace(value); !ok || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return errors.New("--header must be 'Name: value', on one line")
		}
		get.Headers, pod.Secrets = append(get.Headers, spec.Header{Name: name, Value: value}), append(pod.Secrets, value)
	}
	for _, header := range r.headerFiles {
		name, file, _ := strings.Cut(header, "=")
		if file == "" || !httpguts.ValidHeaderFieldName(name) {
			return errors.New("--header-file must be Name=FILE")
		}
		get.Headers = append(get.Headers, spec.Header{Name: name, ValueFile: file})
	}
	return nil
}
