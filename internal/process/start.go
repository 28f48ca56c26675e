package process

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/probe-agent/probe-agent/internal/spec"
)

// Command is a program to start.
type Command struct {
	Argv []string
	// Name stands for the program in errors, in place of Argv[0], which may hold a secret.
	Name string
	Setting
	// Stdin, Stdout and Stderr are /dev/null where nil.
	Stdin, Stdout, Stderr *os.File
	// Terminal hands the child the terminal on its standard input until it ends.
	Terminal bool
	// DieWithAgent has the kernel kill the child if the agent is killed.
	DieWithAgent bool
	// KeepGroup lets the child's process group outlive it.
	KeepGroup bool
}

// Expand makes a command from words as a manifest has them, with $(VAR) expanded.
func Expand(words []string, env []spec.EnvVar) Command {
	return Command{Name: words[0], Argv: spec.Expand(env, words...)}
}

// ErrNotFound and ErrNotExecutable are the causes that a shell reports as 127 and 126.
var (
	ErrNotFound      = errors.New("not found")
	ErrNotExecutable = errors.New("not executable")
)

// Start starts a command in a new process group.
func (r *Reaper) Start(cmd Command) (*Child, error) {
	if cmd.Stdin == nil || cmd.Stdout == nil || cmd.Stderr == nil {
		null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
		if err != nil {
			return nil, cmd.failed(err)
		}
		defer null.Close()
		for _, file := range []**os.File{&cmd.Stdin, &cmd.Stdout, &cmd.Stderr} {
			if *file == nil {
				*file = null
			}
		}
	}
	child, err := r.startConfined(&cmd)
	if err != nil {
		return nil, cmd.failed(err)
	}
	return child, nil
}

func (cmd *Command) failed(err error) error { return fmt.Errorf("cannot start %q: %w", cmd.Name, err) }

// search tries each place where the program may be, as execvp does. Trying is the only sure test
// within another root, whose symbolic links mean something else out here.
func (r *Reaper) search(cmd *Command, sys *syscall.SysProcAttr) (*Child, error) {
	if cmd.Root == "" && cmd.Dir != "" {
		if _, err := os.Stat(cmd.Dir + "/."); err != nil {
			return nil, fmt.Errorf("working directory %s: %w", cmd.Dir, errors.Unwrap(err))
		}
	}
	failure := ErrNotFound
	if !strings.Contains(cmd.Argv[0], "/") {
		failure = fmt.Errorf("%w in $PATH", ErrNotFound)
	}
	for _, path := range cmd.candidates() {
		child, err := r.fork(path, cmd, sys)
		switch {
		case errors.Is(err, syscall.ENOENT), errors.Is(err, syscall.ENOTDIR):
		case errors.Is(err, syscall.EACCES), errors.Is(err, syscall.ENOEXEC):
			failure = fmt.Errorf("%w: %w", ErrNotExecutable, err)
		default:
			return child, err
		}
	}
	return nil, failure
}

func (cmd *Command) candidates() []string {
	program := cmd.Argv[0]
	if program == "" || strings.Contains(program, "/") {
		return []string{program}
	}
	var paths []string
	for _, dir := range filepath.SplitList(cmd.searchPath()) {
		path := filepath.Join(dir, program)
		// Where we can look, a stat saves a fork.
		if cmd.Root != "" || !filepath.IsAbs(path) || syscall.Access(path, 0) == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

func (r *Reaper) fork(path string, cmd *Command, sys *syscall.SysProcAttr) (*Child, error) {
	sys.Setpgid, sys.Foreground = true, cmd.Terminal
	sys.Chroot, sys.Credential = cmd.Root, cmd.Credential
	attr := &syscall.ProcAttr{
		Dir: cmd.Dir, Env: cmd.Env, Sys: sys,
		Files: []uintptr{cmd.Stdin.Fd(), cmd.Stdout.Fd(), cmd.Stderr.Fd()},
	}
	var terminal *terminalLoan
	if cmd.Terminal {
		terminal = lendTerminal()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	pid, err := syscall.ForkExec(path, cmd.Argv, attr)
	if err != nil {
		if terminal != nil {
			terminal.reclaim() // the child takes it before exec
		}
		return nil, err
	}
	child := &Child{reaper: r, pid: pid, keepGroup: cmd.KeepGroup, terminal: terminal, done: make(chan struct{})}
	r.children[pid] = child
	return child, nil
}
