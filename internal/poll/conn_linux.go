package poll

import (
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// conn is a non-blocking socket. One goroutine may read it while another writes, and any may close it.
type conn struct {
	poller *Poller
	remote netip.AddrPort
	// readable and writable hold a token when it is worth trying again.
	readable, writable chan struct{}

	// mu keeps the descriptor from being closed, and reused, during a call. It is not held across a wait.
	mu     sync.Mutex
	fd     int
	closed bool
	// holdsAcks is set until our first bytes have carried the handshake's ACK.
	holdsAcks bool
	watched   uint32
}

func (c *conn) Read(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	n, err := c.transfer("read", unix.SYS_RECVFROM, p, c.readable)
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (c *conn) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		var n int
		n, err = c.transfer("write", unix.SYS_SENDTO, p[written:], c.writable)
		written += n
	}
	return written, err
}

func (c *conn) transfer(operation string, call uintptr, p []byte, worthTrying chan struct{}) (int, error) {
	for {
		n, wait, err := c.try(operation, call, p)
		if err != nil {
			return 0, c.failed(operation, err)
		}
		if !wait {
			return n, nil
		}
		<-worthTrying
	}
}

func (c *conn) try(operation string, call uintptr, p []byte) (n int, wait bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for !c.closed {
		moved, _, errno := syscall.RawSyscall6(call, uintptr(c.fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), unix.MSG_NOSIGNAL, 0, 0)
		switch errno {
		case 0:
			if c.holdsAcks {
				// A server that waits for an ACK between two writes would otherwise wait 40 ms.
				c.holdsAcks = false
				c.setOption(unix.TCP_QUICKACK, 1)
			}
			return int(moved), false, nil
		case syscall.EAGAIN:
			if call == unix.SYS_SENDTO {
				return 0, true, c.watch(unix.EPOLLOUT)
			}
			return 0, true, c.watch(unix.EPOLLIN)
		case syscall.EINTR:
		default:
			return 0, false, os.NewSyscallError(operation, errno)
		}
	}
	return 0, false, net.ErrClosed
}

// watch has the Poller report events, from the first wait for them. It reports at once what has
// already happened.
func (c *conn) watch(events uint32) error {
	if c.watched&events == events {
		return nil
	}
	operation := unix.EPOLL_CTL_MOD
	if c.watched == 0 {
		operation = unix.EPOLL_CTL_ADD
		c.poller.mu.Lock()
		c.poller.conns[int32(c.fd)] = c
		c.poller.mu.Unlock()
	}
	c.watched |= events
	return c.poller.control(operation, c.fd, c.watched)
}

func (c *conn) CloseWrite() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return net.ErrClosed
	}
	if _, _, errno := syscall.RawSyscall(unix.SYS_SHUTDOWN, uintptr(c.fd), unix.SHUT_WR, 0); errno != 0 {
		return c.failed("close", os.NewSyscallError("shutdown", errno))
	}
	return nil
}

// Close takes the socket out of the epoll set too, as the kernel does that by itself.
func (c *conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return net.ErrClosed
	}
	if c.closed = true; c.watched != 0 {
		c.poller.mu.Lock()
		delete(c.poller.conns, int32(c.fd))
		c.poller.mu.Unlock()
	}
	_, _, _ = syscall.RawSyscall(unix.SYS_CLOSE, uintptr(c.fd), 0, 0) // the descriptor is gone whatever it says
	nudge(c.readable)
	nudge(c.writable)
	return nil
}

func (c *conn) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(c.remote) }

// LocalAddr is not looked up: no probe needs it, and it would make every message differ.
func (*conn) LocalAddr() net.Addr { return &net.TCPAddr{} }

func (*conn) SetDeadline(time.Time) error      { return nil }
func (*conn) SetReadDeadline(time.Time) error  { return nil }
func (*conn) SetWriteDeadline(time.Time) error { return nil }
