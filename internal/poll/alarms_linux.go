package poll

import (
	"container/heap"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// alarmQueue is a heap with the earliest alarm first.
type alarmQueue []*alarm

func (q alarmQueue) Len() int           { return len(q) }
func (q alarmQueue) Less(i, j int) bool { return q[i].at.Before(q[j].at) }

func (q alarmQueue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *alarmQueue) Push(item any) {
	a := item.(*alarm)
	a.index, *q = len(*q), append(*q, a)
}

func (q *alarmQueue) Pop() any {
	last := len(*q) - 1
	a := (*q)[last]
	a.index, (*q)[last], *q = -1, nil, (*q)[:last]
	return a
}

func (p *Poller) set(a *alarm) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if heap.Push(&p.alarms, a); a.index == 0 {
		p.arm()
	}
}

// unset leaves the timer armed. It then rings nobody, once.
func (p *Poller) unset(a *alarm) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if a.index >= 0 {
		heap.Remove(&p.alarms, a.index)
	}
}

// ringDue and arm need p.mu.
func (p *Poller) ringDue() {
	for now := time.Now(); len(p.alarms) > 0 && !p.alarms[0].at.After(now); {
		nudge(heap.Pop(&p.alarms).(*alarm).ring)
	}
	if len(p.alarms) > 0 {
		p.arm()
	}
}

// arm also clears the timer's count of expiries, so it need never be read.
func (p *Poller) arm() {
	wait := max(time.Until(p.alarms[0].at), time.Nanosecond) // zero would disarm it
	setting := unix.ItimerSpec{Value: unix.NsecToTimespec(int64(wait))}
	_, _, _ = syscall.RawSyscall6(unix.SYS_TIMERFD_SETTIME, uintptr(p.timer), 0, uintptr(unsafe.Pointer(&setting)), 0, 0, 0) // its arguments are always valid
}
