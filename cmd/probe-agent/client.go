package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/probe-agent/probe-agent/internal/handlers"
	"github.com/probe-agent/probe-agent/internal/safetext"
	"github.com/probe-agent/probe-agent/internal/server"
	"github.com/probe-agent/probe-agent/internal/spec"
)

const (
	clientTimeout = 10 * time.Second
	// answerLimit is ample for the status of the most probes that an agent takes.
	answerLimit = 256 << 20
)

// clientFlags say how to reach a running agent.
type clientFlags struct {
	address            string
	tls                *spec.TLS
	user, passwordFile string
	tokenFile          string
}

func addClientFlags(cmd *cobra.Command) *clientFlags {
	flags := cmd.Flags()
	f := &clientFlags{tls: addTLSFlags(flags)}
	flags.StringVar(&f.address, "addr", defaultAddress, "the agent's `address`, or its URL")
	flags.StringVar(&f.user, "basic-auth.user", "", "user `name` for basic auth")
	flags.StringVar(&f.passwordFile, "basic-auth.password-file", "", "`file` with the password for basic auth")
	return f
}

type client struct {
	base  *url.URL
	token string
	http  *http.Client
	// secrets keeps whatever answers in the agent's place from having them printed.
	secrets handlers.Secrets
}

func (f *clientFlags) connect() (*client, error) {
	address := f.address
	if !strings.Contains(address, "://") {
		if address = "http://" + address; *f.tls != (spec.TLS{}) {
			address = "https://" + f.address
		}
	}
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("--addr must be host:port, or an http:// or https:// URL")
	}
	tlsConfig, err := (&handlers.TLSFiles{Settings: f.tls}).Config()
	if err != nil {
		return nil, err
	}
	c := &client{base: base, http: &http.Client{
		Timeout:   clientTimeout,
		Transport: &http.Transport{TLSClientConfig: tlsConfig},
		// The token is for this agent alone.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if (f.user == "") != (f.passwordFile == "") {
		return nil, errors.New("--basic-auth.user and --basic-auth.password-file go together")
	}
	if f.user != "" {
		password, err := c.secrets.ReadFile(f.passwordFile)
		if err != nil {
			return nil, fmt.Errorf("--basic-auth.password-file: %w", err)
		}
		base.User = url.UserPassword(f.user, password)
	}
	if f.tokenFile != "" {
		if c.token, err = c.secrets.ReadFile(f.tokenFile); err != nil {
			return nil, fmt.Errorf("--token-file: %w", err)
		}
	}
	return c, nil
}

// call returns the body of a 200, and makes anything else an error.
func (c *client) call(ctx context.Context, method, path string, query url.Values) ([]byte, error) {
	u := *c.base
	u.Path, u.RawQuery = strings.TrimSuffix(u.Path, "/")+path, query.Encode()
	request, err := http.NewRequestWithContext(ctx, method, u.String(), nil)
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		request.Header.Set(server.TokenHeader, c.token)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, fmt.Errorf("cannot reach an agent at %s (see --addr): %s", c.base.Host, c.quote(errors.Unwrap(err).Error()))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, answerLimit))
	switch {
	case response.StatusCode == http.StatusUnauthorized:
		return nil, errors.New("the agent wants a valid user and password; see --basic-auth.user and --basic-auth.password-file")
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s answered %s: %s", c.base.Host, c.quote(response.Status), c.quote(string(body)))
	case err != nil:
		return nil, fmt.Errorf("the answer from %s broke off: %s", c.base.Host, c.quote(err.Error()))
	}
	return body, nil
}

// quote makes what a server said fit to print.
func (c *client) quote(text string) string {
	const limit = 512
	return safetext.OneLine(safetext.Shorten(c.secrets.Hide(text), limit))
}
