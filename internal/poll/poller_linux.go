package poll

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Poller wakes the goroutines that wait on its alarms and connections.
type Poller struct {
	epoll          *os.File
	epollFD, timer int
	stopped        chan struct{}

	mu     sync.Mutex
	alarms alarmQueue
	// conns has, by descriptor, those that have had to wait.
	conns map[int32]*conn
}

// New starts a Poller.
func New() (*Poller, error) {
	epoll, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("epoll_create1", err)
	}
	timer, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_CLOEXEC|unix.TFD_NONBLOCK)
	if err != nil {
		unix.Close(epoll)
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	nonblockErr := unix.SetNonblock(epoll, true) // has the runtime poll it
	p := &Poller{epoll: os.NewFile(uintptr(epoll), "epoll"), epollFD: epoll, timer: timer, stopped: make(chan struct{}), conns: map[int32]*conn{}}
	raw, rawErr := p.epoll.SyscallConn()
	// Only a file that the runtime does poll takes a deadline.
	if err := errors.Join(nonblockErr, rawErr, p.epoll.SetDeadline(time.Time{}), p.control(unix.EPOLL_CTL_ADD, timer, unix.EPOLLIN)); err != nil {
		p.epoll.Close()
		unix.Close(timer)
		return nil, err
	}
	go p.run(raw)
	return p, nil
}

// Close stops the Poller, which nothing may be using any more.
func (p *Poller) Close() {
	if p != nil {
		p.epoll.Close()
		<-p.stopped
		unix.Close(p.timer)
	}
}

func (p *Poller) control(operation, fd int, events uint32) error {
	return os.NewSyscallError("epoll_ctl",
		unix.EpollCtl(p.epollFD, operation, fd, &unix.EpollEvent{Events: events | unix.EPOLLET, Fd: int32(fd)}))
}

func (p *Poller) run(raw syscall.RawConn) {
	defer close(p.stopped)
	var events [64]unix.EpollEvent
	_ = raw.Read(func(fd uintptr) (done bool) { // ends with Close
		for {
			n, _, errno := syscall.RawSyscall6(unix.SYS_EPOLL_PWAIT, fd, uintptr(unsafe.Pointer(&events)), uintptr(len(events)), 0, 0, 0)
			if errno == syscall.EINTR {
				continue
			}
			if errno != 0 {
				return false
			}
			if p.dispatch(events[:n]); int(n) < len(events) {
				return false
			}
		}
	})
}

// dispatch may wake a connection for its descriptor's previous owner. It then only looks again.
func (p *Poller) dispatch(events []unix.EpollEvent) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, event := range events {
		if int(event.Fd) == p.timer {
			p.ringDue()
		} else if c := p.conns[event.Fd]; c != nil {
			if event.Events&^unix.EPOLLOUT != 0 {
				nudge(c.reading.worthTrying)
			}
			nudge(c.writing.worthTrying)
		}
	}
}
