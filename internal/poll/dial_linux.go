package poll

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func (p *Poller) dial(ctx context.Context, address netip.AddrPort, speaker Speaker) (Conn, error) {
	address = netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
	c := &conn{poller: p, remote: address, readable: make(chan struct{}, 1), writable: make(chan struct{}, 1)}
	remote := newSocketAddress(address)
	var err error
	if c.fd, err = unix.Socket(remote.family(), unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0); err != nil {
		return nil, c.failed("dial", os.NewSyscallError("socket", err))
	}
	if speaker == WeSpeakFirst {
		c.setOption(unix.TCP_NODELAY, 1)
		c.setOption(unix.TCP_QUICKACK, 0)
		c.holdsAcks = true
	}
	if err := c.connect(ctx, &remote); err != nil {
		c.Close()
		return nil, c.failed("dial", err)
	}
	return c, nil
}

// setOption is for options that only save time.
func (c *conn) setOption(option uintptr, value int32) {
	_, _, _ = syscall.RawSyscall6(unix.SYS_SETSOCKOPT, uintptr(c.fd), unix.IPPROTO_TCP, option, uintptr(unsafe.Pointer(&value)), unsafe.Sizeof(value), 0)
}

// connect calls connect(2) again to learn how it went. On loopback it has gone by then.
func (c *conn) connect(ctx context.Context, remote *socketAddress) error {
	for {
		_, _, errno := syscall.RawSyscall(unix.SYS_CONNECT, uintptr(c.fd), uintptr(unsafe.Pointer(&remote.bytes)), uintptr(remote.size))
		switch errno {
		case syscall.EINPROGRESS, syscall.EINTR:
			continue
		case 0, syscall.EISCONN:
			if c.isBoundTo(remote) {
				// Nobody listens, and the kernel chose that very port for our end, which met itself.
				return os.NewSyscallError("connect", syscall.ECONNREFUSED)
			}
			return nil
		case syscall.EALREADY:
		default:
			return os.NewSyscallError("connect", errno)
		}
		if err := c.watch(unix.EPOLLOUT); err != nil {
			return err
		}
		select {
		case <-c.writable:
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				return os.ErrDeadlineExceeded
			}
			return ctx.Err()
		}
	}
}

func (c *conn) isBoundTo(address *socketAddress) bool {
	local := socketAddress{size: address.size}
	_, _, errno := syscall.RawSyscall(unix.SYS_GETSOCKNAME, uintptr(c.fd), uintptr(unsafe.Pointer(&local.bytes)), uintptr(unsafe.Pointer(&local.size)))
	return errno == 0 && local == *address
}

func (c *conn) failed(operation string, err error) error {
	return &net.OpError{Op: operation, Net: "tcp", Addr: c.RemoteAddr(), Err: err}
}

// socketAddress is a struct sockaddr_in or sockaddr_in6.
type socketAddress struct {
	bytes [unix.SizeofSockaddrInet6]byte
	size  uint32
}

func newSocketAddress(address netip.AddrPort) (s socketAddress) {
	family, size, offset := uint16(unix.AF_INET6), unix.SizeofSockaddrInet6, 8
	if address.Addr().Is4() {
		family, size, offset = unix.AF_INET, unix.SizeofSockaddrInet4, 4
	}
	s.size = uint32(size)
	binary.NativeEndian.PutUint16(s.bytes[0:], family)
	binary.BigEndian.PutUint16(s.bytes[2:], address.Port())
	copy(s.bytes[offset:], address.Addr().AsSlice())
	return s
}

func (s *socketAddress) family() int { return int(binary.NativeEndian.Uint16(s.bytes[:])) }
