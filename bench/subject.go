//go:build linux

package main

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// subject is a process under measurement.
type subject struct {
	cmd *exec.Cmd
	// url is where it serves HTTP, if it does.
	url string
}

func launch(cmd *exec.Cmd) (*subject, error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return &subject{cmd: cmd}, cmd.Start()
}

// launchServer starts a program that takes --web.listen-address, and waits for it to serve.
func launchServer(path string, args ...string) (*subject, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	listener.Close()
	s, err := launch(exec.Command(path, append(args, "--web.listen-address="+listener.Addr().String())...))
	if err != nil {
		return nil, err
	}
	s.url = "http://" + listener.Addr().String()
	for range 300 {
		if _, err = get(http.DefaultClient, s.url+"/"); err == nil {
			return s, nil
		}
		time.Sleep(100 * time.Millisecond)
	}
	s.stop()
	return nil, fmt.Errorf("%s did not start: %w", path, err)
}

func (s *subject) stop() {
	_ = s.cmd.Process.Kill()
	_ = s.cmd.Wait() // it reports the kill
}

// cpu is the user and system time of all its threads so far, to the nanosecond.
func (s *subject) cpu() time.Duration {
	const processClock = 2 // as clock_getcpuclockid(3) forms it
	var used unix.Timespec
	_ = unix.ClockGettime(int32(^s.cmd.Process.Pid<<3|processClock), &used) // a subject that has died fails its next request
	return time.Duration(used.Nano())
}

func (s *subject) memory() (resident, anonymous int64) {
	status := fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid)
	return statusField(status, "VmRSS") << 10, statusField(status, "RssAnon") << 10
}

// wakeUps is how often any of its threads has gone to sleep, and so had woken before.
func (s *subject) wakeUps() (count int64) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", s.cmd.Process.Pid))
	for _, status := range threads {
		count += statusField(status, "voluntary_ctxt_switches")
	}
	return count
}

func statusField(path, name string) (value int64) {
	status, _ := os.ReadFile(path) // a thread may have ended
	_, rest, _ := strings.Cut(string(status), "\n"+name+":")
	_, _ = fmt.Sscan(rest, &value)
	return value
}

// scrape is the text of /metrics.
type scrape string

func (s *subject) scrape() (scrape, error) {
	text, err := get(http.DefaultClient, s.url+"/metrics")
	return scrape(text), err
}

// sum adds up the series of a name whose labels hold the given text.
func (s scrape) sum(name, labels string) (total float64) {
	for line := range strings.Lines(string(s)) {
		if rest, ok := strings.CutPrefix(line, name); ok && strings.IndexAny(rest, "{ ") == 0 && strings.Contains(rest, labels) {
			value, _ := strconv.ParseFloat(strings.TrimSpace(rest[strings.LastIndexByte(rest, ' '):]), 64)
			total += value
		}
	}
	return total
}
