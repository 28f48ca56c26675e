package poll

import (
	"context"
	"encoding/binary"
	"net"
	"net/netip"
	"os"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

func (p *Poller) dial(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	address = netip.AddrPortFrom(address.Addr().Unmap(), address.Port())
	c := &conn{poller: p, remote: address, reading: newDirection(), writing: newDirection()}
	remote := newSocketAddress(address)
	var err error
	if c.fd, err = unix.Socket(remote.family(), unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0); err != nil {
		return nil, c.failed("dial", os.NewSyscallError("socket", err))
	}
	if err := c.connect(ctx, &remote); err != nil {
		c.Close()
		return nil, c.failed("dial", err)
	}
	c.setNoDelay()
	return c, nil
}

// setNoDelay does as package net, which ignores its error too.
func (c *conn) setNoDelay() {
	on := int32(1)
	_, _, _ = syscall.RawSyscall6(unix.SYS_SETSOCKOPT, uintptr(c.fd), unix.IPPROTO_TCP, unix.TCP_NODELAY, uintptr(unsafe.Pointer(&on)), unsafe.Sizeof(on), 0)
}

// connect calls connect(2) again to learn how it went. On loopback it has gone by then.
func (c *conn) connect(ctx context.Context, remote *socketAddress) error {
	for {
		_, _, errno := syscall.RawSyscall(unix.SYS_CONNECT, uintptr(c.fd), uintptr(unsafe.Pointer(&remote.bytes)), uintptr(remote.size))
		switch errno {
		case syscall.EINPROGRESS, syscall.EINTR:
			continue
		case 0, syscall.EISCONN:
			if c.local = c.boundAddress(remote.size); c.local == c.remote {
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
		case <-c.writing.worthTrying:
		case <-ctx.Done():
			return errGaveUp
		}
	}
}

func (c *conn) boundAddress(size uint32) netip.AddrPort {
	s := socketAddress{size: size}
	_, _, _ = syscall.RawSyscall(unix.SYS_GETSOCKNAME, uintptr(c.fd), uintptr(unsafe.Pointer(&s.bytes)), uintptr(unsafe.Pointer(&s.size))) // it cannot fail on a connected socket
	ip := netip.AddrFrom16([16]byte(s.bytes[8:]))
	if s.family() == unix.AF_INET {
		ip = netip.AddrFrom4([4]byte(s.bytes[4:]))
	}
	return netip.AddrPortFrom(ip, binary.BigEndian.Uint16(s.bytes[2:]))
}

func (c *conn) failed(operation string, err error) error {
	failure := &net.OpError{Op: operation, Net: "tcp", Addr: c.RemoteAddr(), Err: err}
	if operation != "dial" {
		failure.Source = c.LocalAddr()
	}
	return failure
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
