package poll

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"sync"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/net/nettest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// eachPoller holds a real Poller to what the standard library does.
func eachPoller(t *testing.T, test func(*testing.T, *Poller)) {
	t.Run("standard", func(t *testing.T) { test(t, nil) })
	t.Run("own", func(t *testing.T) {
		p, err := New()
		if err != nil {
			t.Fatal(err)
		}
		defer p.Close()
		test(t, p)
	})
}

func connect(t *testing.T, p *Poller) (client net.Conn, server *net.TCPConn) {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if client, err = p.DialContext(t.Context(), "tcp", listener.Addr().String()); err != nil {
		t.Fatal(err)
	}
	if server, err = listener.AcceptTCP(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	return client, server
}

func TestAlarmsRingNoSoonerThanSet(t *testing.T) {
	eachPoller(t, func(t *testing.T, p *Poller) {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		// The later alarm, set first, must not hold up the others.
		distant, release := context.WithCancel(ctx)
		var sleepers, latest sync.WaitGroup
		latest.Go(func() {
			if p.SleepUntil(distant, time.Now().Add(time.Hour)) {
				t.Error("an hour has passed")
			}
		})
		for i := range 200 {
			sleepers.Go(func() {
				for round := range 5 {
					at := time.Now().Add(time.Duration((i*7+round*3)%20-2) * time.Millisecond)
					if !p.SleepUntil(ctx, at) || time.Now().Before(at) {
						t.Errorf("alarm %d rang %s after its time", i, time.Since(at))
					}
				}
			})
		}
		sleepers.Wait()
		release()
		latest.Wait()
	})
}

func TestMoreThanTheBuffersHoldGoesBothWays(t *testing.T) {
	eachPoller(t, func(t *testing.T, p *Poller) {
		client, server := connect(t, p)
		defer client.Close()
		sent := make([]byte, 32<<20)
		_, _ = rand.Read(sent)
		var moving sync.WaitGroup
		defer moving.Wait()
		moving.Go(func() {
			_, _ = io.Copy(server, server)
			server.Close()
		})
		moving.Go(func() {
			if _, err := client.Write(sent); errors.Join(err, client.(interface{ CloseWrite() error }).CloseWrite()) != nil {
				t.Errorf("write: %v", err)
			}
		})
		if echoed, err := io.ReadAll(client); err != nil || !bytes.Equal(echoed, sent) {
			t.Errorf("got %d of %d bytes back: %v", len(echoed), len(sent), err)
		}
	})
}

func TestCloseInterrupts(t *testing.T) {
	eachPoller(t, func(t *testing.T, p *Poller) {
		client, server := connect(t, p)
		interrupted := make(chan error)
		for _, wait := range []func([]byte) (int, error){client.Read, client.Write} {
			go func() {
				_, err := wait(make([]byte, 64<<20))
				interrupted <- err
			}()
		}
		if _, err := server.Read(make([]byte, 1)); err != nil {
			t.Fatal(err)
		}
		client.Close()
		for _, err := range []error{<-interrupted, <-interrupted, client.Close()} {
			if !errors.Is(err, net.ErrClosed) {
				t.Errorf("got %v", err)
			}
		}
	})
}

func TestErrors(t *testing.T) {
	eachPoller(t, func(t *testing.T, p *Poller) {
		client, server := connect(t, p)
		defer client.Close()
		const closed = "127.0.0.1:1"
		if _, err := p.DialContext(t.Context(), "tcp", closed); err == nil || err.Error() != "dial tcp "+closed+": connect: connection refused" {
			t.Errorf("dial: got %v", err)
		}
		_ = server.SetLinger(0)
		server.Close()
		if _, err := client.Read(make([]byte, 1)); !errors.Is(err, syscall.ECONNRESET) ||
			err.Error() != "read tcp "+server.RemoteAddr().String()+"->"+server.LocalAddr().String()+": read: connection reset by peer" {
			t.Errorf("read: got %v", err)
		}
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := p.DialContext(ended, "tcp", closed); !errors.Is(err, context.Canceled) {
			t.Errorf("dial with an ended context: got %v", err)
		}
	})
}

func TestConnectionIsANetConn(t *testing.T) {
	p, err := New()
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	nettest.TestConn(t, func() (net.Conn, net.Conn, func(), error) {
		client, server := connect(t, p)
		return client, server, func() { client.Close(); server.Close() }, nil
	})
}
