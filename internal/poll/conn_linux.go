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

// conn is a non-blocking socket. Like any net.Conn, it may be used from several goroutines at once.
type conn struct {
	poller           *Poller
	local, remote    netip.AddrPort
	reading, writing direction

	// mu keeps the descriptor from being closed, and reused, during a call. It is not held across a wait.
	mu      sync.Mutex
	fd      int
	closed  bool
	watched uint32
}

// direction is the reading or the writing of a connection.
type direction struct {
	// turn is held for a whole call, so that only one waits.
	turn sync.Mutex
	// worthTrying holds a token when something has changed.
	worthTrying chan struct{}
	// deadline and its timer are guarded by the connection.
	deadline time.Time
	timer    *time.Timer
}

func newDirection() direction { return direction{worthTrying: make(chan struct{}, 1)} }

func (d *direction) setDeadline(at time.Time) {
	if d.deadline = at; d.timer != nil {
		d.timer.Stop()
	}
	if !at.IsZero() {
		d.timer = time.AfterFunc(time.Until(at), func() { nudge(d.worthTrying) })
	}
}

func (c *conn) Read(p []byte) (int, error) {
	c.reading.turn.Lock()
	defer c.reading.turn.Unlock()
	if len(p) == 0 {
		return 0, nil
	}
	n, err := c.transfer("read", unix.SYS_RECVFROM, p, &c.reading)
	if n == 0 && err == nil {
		return 0, io.EOF
	}
	return n, err
}

func (c *conn) Write(p []byte) (written int, err error) {
	c.writing.turn.Lock()
	defer c.writing.turn.Unlock()
	for written < len(p) && err == nil {
		var n int
		n, err = c.transfer("write", unix.SYS_SENDTO, p[written:], &c.writing)
		written += n
	}
	return written, err
}

func (c *conn) transfer(operation string, call uintptr, p []byte, d *direction) (int, error) {
	for {
		n, wait, err := c.try(operation, call, p, d)
		if err != nil {
			return 0, c.failed(operation, err)
		}
		if !wait {
			return n, nil
		}
		<-d.worthTrying
	}
}

func (c *conn) try(operation string, call uintptr, p []byte, d *direction) (n int, wait bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for !c.closed {
		if !d.deadline.IsZero() && time.Until(d.deadline) <= 0 {
			return 0, false, os.ErrDeadlineExceeded
		}
		moved, _, errno := syscall.RawSyscall6(call, uintptr(c.fd), uintptr(unsafe.Pointer(&p[0])), uintptr(len(p)), unix.MSG_NOSIGNAL, 0, 0)
		switch errno {
		case 0:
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
		return c.failed("close", net.ErrClosed)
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
		return c.failed("close", net.ErrClosed)
	}
	if c.closed = true; c.watched != 0 {
		c.poller.mu.Lock()
		delete(c.poller.conns, int32(c.fd))
		c.poller.mu.Unlock()
	}
	_, _, _ = syscall.RawSyscall(unix.SYS_CLOSE, uintptr(c.fd), 0, 0) // the descriptor is gone whatever it says
	for _, d := range []*direction{&c.reading, &c.writing} {
		d.setDeadline(time.Time{})
		nudge(d.worthTrying)
	}
	return nil
}

func (c *conn) RemoteAddr() net.Addr { return net.TCPAddrFromAddrPort(c.remote) }
func (c *conn) LocalAddr() net.Addr  { return net.TCPAddrFromAddrPort(c.local) }

func (c *conn) SetDeadline(at time.Time) error      { return c.setDeadline(at, &c.reading, &c.writing) }
func (c *conn) SetReadDeadline(at time.Time) error  { return c.setDeadline(at, &c.reading) }
func (c *conn) SetWriteDeadline(at time.Time) error { return c.setDeadline(at, &c.writing) }

func (c *conn) setDeadline(at time.Time, directions ...*direction) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return &net.OpError{Op: "set", Net: "tcp", Addr: c.LocalAddr(), Err: net.ErrClosed}
	}
	for _, d := range directions {
		d.setDeadline(at)
	}
	return nil
}
