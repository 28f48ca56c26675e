package server

import (
	"errors"
	"net"
	"testing"
)

// fullListener returns the server's ends of as many connections as it takes, and a way to accept one more.
func fullListener(t *testing.T) (open []net.Conn, accept func() net.Conn) {
	t.Helper()
	listener, err := listen("127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	accept = func() net.Conn {
		client, dialErr := net.Dial("tcp", listener.Addr().String())
		if dialErr != nil {
			t.Fatal(dialErr)
		}
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() {
			client.Close()
			conn.Close()
		})
		return conn
	}
	for range maxConnections {
		open = append(open, accept())
	}
	return open, accept
}

func answer(conn net.Conn) error {
	_, err := conn.Write([]byte("ok"))
	return err
}

func TestListenerClosesTheConnectionLongestWithoutAnAnswer(t *testing.T) {
	open, accept := fullListener(t)
	if err := answer(open[0]); err != nil {
		t.Fatal(err)
	}
	for i, conn := range append(open, accept()) {
		if closed := errors.Is(answer(conn), net.ErrClosed); closed != (i == 1) {
			t.Errorf("connection %d: closed is %t", i, closed)
		}
	}
}

func TestListenerCountsAClosedConnectionOutOnce(t *testing.T) {
	open, accept := fullListener(t)
	open[5].Close()
	open[5].Close()
	_ = answer(open[5]) // a late write must not count it in again
	accept()
	if err := answer(open[0]); err != nil {
		t.Errorf("there was room, and yet: %v", err)
	}
	accept()
	if err := answer(open[1]); !errors.Is(err, net.ErrClosed) {
		t.Errorf("there was no room, and yet the stalest connection gave %v", err)
	}
}
