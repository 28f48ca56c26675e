package handlers

import (
	"context"
	"errors"
	"net"
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const (
	// longestSocketPath is what connect(2) takes on Linux.
	longestSocketPath = 107
	queueRetryPause   = 10 * time.Millisecond
)

// queueFullError is a timeout. Where TCP would wait for room in the accept queue, a Unix socket fails at once.
type queueFullError struct{}

func (queueFullError) Error() string { return os.ErrDeadlineExceeded.Error() }
func (queueFullError) Unwrap() error { return os.ErrDeadlineExceeded }

// socketError is a failure to connect for which the app is not to blame, such as a permission that the agent lacks.
type socketError struct{ error }

func (d dialer) dialUnix(ctx context.Context) (net.Conn, error) {
	c, err := d.connectUnix(ctx)
	for errors.Is(err, syscall.EAGAIN) {
		if sleep(ctx, queueRetryPause) {
			c, err = d.connectUnix(ctx)
		}
		if err != nil && ctx.Err() != nil {
			err = queueFullError{}
		}
	}
	if err == nil {
		return c, nil
	}
	// The error should name the path that the user wrote.
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		err = failed.Err
	}
	if errno, ok := cause(err).(syscall.Errno); ok { //nolint:errorlint // only a bare one lacks its call
		err = os.NewSyscallError("connect", errno)
	}
	if !isMissing(err) && !isTimeout(err) && !isBrokenMount(err) && !errors.Is(err, syscall.ECONNREFUSED) && !errors.Is(err, syscall.EPROTOTYPE) {
		err = socketError{err}
	}
	return nil, &net.OpError{Op: "dial", Net: "unix", Addr: &net.UnixAddr{Net: "unix", Name: d.socket}, Err: err}
}

func (d dialer) connectUnix(ctx context.Context) (net.Conn, error) {
	var standard net.Dialer
	if isAbstract(d.socket) {
		return standard.DialContext(ctx, "unix", d.socket)
	}
	place, err := d.files.place()
	if err != nil {
		return nil, err
	}
	return callFileSystem(ctx, place, d.socket, func(path string) (net.Conn, error) {
		if runtime.GOOS != "linux" || place.Root == "" && len(place.within(path)) <= longestSocketPath {
			return standard.DialContext(ctx, "unix", place.within(path))
		}
		// A descriptor gives a short name to a socket that is in another root, or deep in a tree.
		file, err := place.open(path, pathOnly)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return standard.DialContext(ctx, "unix", "/proc/self/fd/"+strconv.Itoa(int(file.Fd())))
	})
}

func isAbstract(socket string) bool { return strings.HasPrefix(socket, "@") }
