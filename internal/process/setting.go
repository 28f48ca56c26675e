package process

import (
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/probe-agent/probe-agent/internal/spec"
)

// Setting is where, with what and as whom a command runs. The zero fields mean "as the agent".
type Setting struct {
	Env []string
	Dir string
	// Root is a directory to make the root. Dir is then within it.
	Root       string
	Credential *syscall.Credential
	// NoNewPrivileges keeps set-user-ID programs and file capabilities from taking effect.
	NoNewPrivileges bool
	// capabilityCeiling, if set, has a bit for each capability that the command may come to hold.
	capabilityCeiling *uint64
}

// ContainerSetting is the agent's own user, with a container's directory and environment.
func ContainerSetting(c *spec.Container) Setting {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "PROBE_AGENT_") || strings.HasPrefix(entry, "NOTIFY_SOCKET=") ||
			strings.HasPrefix(entry, "WATCHDOG_")
	})
	return Setting{Env: env, Dir: c.WorkingDir}.WithEnv(c.Env...)
}

// WithEnv returns the setting with variables added or replaced.
func (s Setting) WithEnv(vars ...spec.EnvVar) Setting {
	if len(vars) == 0 {
		return s
	}
	replaced := make(map[string]bool, len(vars))
	for _, v := range vars {
		replaced[v.Name] = true
	}
	s.Env = slices.DeleteFunc(slices.Clone(s.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return replaced[name]
	})
	for _, v := range vars {
		s.Env = append(s.Env, v.Name+"="+v.Value)
	}
	return s
}

// searchPath is the setting's PATH, or the one that container runtimes supply.
func (s Setting) searchPath() string {
	for _, entry := range s.Env {
		if path, ok := strings.CutPrefix(entry, "PATH="); ok && path != "" {
			return path
		}
	}
	return "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
}
