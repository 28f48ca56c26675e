package poll

import (
	"errors"
	"net"
	"net/netip"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestSocketThatMeetsItselfIsRefused(t *testing.T) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		t.Fatal(err)
	}
	p, err := New()
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	c := &conn{poller: p, fd: fd, writable: make(chan struct{}, 1)}
	defer c.Close()
	loopback := [4]byte{127, 0, 0, 1}
	if err := unix.Bind(fd, &unix.SockaddrInet4{Addr: loopback}); err != nil {
		t.Fatal(err)
	}
	local, err := unix.Getsockname(fd)
	if err != nil {
		t.Fatal(err)
	}
	itself := newSocketAddress(netip.AddrPortFrom(netip.AddrFrom4(loopback), uint16(local.(*unix.SockaddrInet4).Port)))
	if err := c.connect(t.Context(), &itself); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("got %v", err)
	}
}

func TestAcksAreHeldOnlyUntilWeSpeak(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	p, err := New()
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	c, err := p.Dial(t.Context(), listener.Addr().String(), WeSpeakFirst)
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	if _, err := c.Write([]byte("hello")); err != nil {
		t.Fatal(err)
	}
	if quick, err := unix.GetsockoptInt(c.(*conn).fd, unix.IPPROTO_TCP, unix.TCP_QUICKACK); quick != 1 {
		t.Errorf("TCP_QUICKACK is %d: %v", quick, err)
	}
}
