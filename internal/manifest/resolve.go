package manifest

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/probe-agent/probe-agent/internal/spec"
)

// envResolver builds one container's environment.
type envResolver struct {
	*loader
	pendingEnv
	// index finds a variable in the container's Env.
	index map[string]int
}

func (l *loader) resolveEnvs() {
	for _, env := range l.envs {
		r := envResolver{l, env, map[string]int{}}
		for _, entry := range env.entries {
			if l.stopped {
				return
			}
			r.resolve(entry)
		}
		r.measureCommands()
	}
	for _, pod := range l.pods {
		pod.Secrets = distinctSecrets(pod.Secrets)
	}
}

func (r envResolver) resolve(entry envEntry) {
	switch entry.source {
	case fromLiteral:
		r.set(entry, entry.name, r.expand(entry.text, entry.origin))
	case fromField:
		r.set(entry, entry.name, entry.text)
	case fromKey, fromStore:
		r.resolveFromStore(entry)
	case fromHostname:
		if hostname, err := os.Hostname(); err != nil {
			r.substitute(entry, "the host's name is not known")
		} else if !r.takeOwn(entry) {
			r.set(entry, entry.name, hostname)
		}
	case fromNowhere:
		r.substitute(entry, entry.text)
	}
}

func (r envResolver) resolveFromStore(entry envEntry) {
	s := r.findStore(entry.storeKind, r.namespace, entry.storeName)
	title := fmt.Sprintf("%s %s/%s", entry.storeKind, r.pod.Namespace, entry.storeName)
	switch {
	case s == nil && entry.source == fromStore:
		r.missing(entry, title+" is not in the input; add it with -f")
	case s == nil:
		r.substitute(entry, title+" is not in the input")
	case entry.source == fromStore:
		for _, key := range s.keys {
			if r.stopped {
				return
			}
			r.setStored(entry, entry.name+key, s.entries[key])
		}
	default:
		if stored, ok := s.entries[entry.key]; ok {
			r.setStored(entry, entry.name, stored)
		} else {
			r.substitute(entry, fmt.Sprintf("couldn't find key %s in %s", entry.key, title))
		}
	}
}

func (r envResolver) setStored(entry envEntry, name string, stored storeEntry) {
	if stored.problem != nil {
		r.fail(stored.problem.Origin, stored.problem.Message)
	}
	r.set(entry, name, stored.text)
}

// substitute stands the agent's own variable in for a source that the input lacks.
func (r envResolver) substitute(entry envEntry, why string) {
	if !r.takeOwn(entry) {
		r.missing(entry, fmt.Sprintf("%s; add it, or set %s in the agent's environment", why, pathStep(entry.name)))
	}
}

func (r envResolver) takeOwn(entry envEntry) bool {
	if r.opts.LookupEnv == nil {
		return false
	}
	text, ok := r.opts.LookupEnv(entry.name)
	if ok {
		r.set(entry, entry.name, text)
	}
	return ok
}

func (r envResolver) missing(entry envEntry, message string) {
	if !entry.optional {
		problem := spec.Problem{Origin: entry.origin, Message: message}
		r.container.MissingEnv = append(r.container.MissingEnv, problem)
		r.warn(problem)
	}
}

func (r envResolver) set(entry envEntry, name, text string) {
	const overhead = 64 // about what a variable costs besides its text
	r.spend(len(name)+len(text)+overhead, entry.origin)
	if entry.storeKind == "Secret" {
		r.pod.Secrets = append(r.pod.Secrets, text, strings.TrimSpace(text)) // many end in a newline by accident
	}
	c := r.container
	if i, ok := r.index[name]; ok {
		c.Env[i].Value = text
		return
	}
	r.index[name] = len(c.Env)
	c.Env = append(c.Env, spec.EnvVar{Name: name, Value: text})
}

// expand pays for each reference before it is copied, since values can double with every entry.
func (r envResolver) expand(text string, origin spec.Origin) string {
	if !strings.Contains(text, "$") {
		return text
	}
	return spec.ExpandFunc(text, func(name string) (string, bool) {
		i, ok := r.index[name]
		if !ok || !r.spend(len(r.container.Env[i].Value), origin) {
			return "", false
		}
		return r.container.Env[i].Value, true
	})
}

// measureCommands holds the expansions that are made later, when a command runs, to the same limit.
func (r envResolver) measureCommands() {
	c := r.container
	words := slices.Concat(c.Command, c.Args)
	for _, p := range c.Probes() {
		if p.Exec != nil {
			words = append(words, p.Exec.Command...)
		}
	}
	for _, word := range words {
		r.expand(word, c.Origin)
	}
}

func (l *loader) spend(bytes int, origin spec.Origin) bool {
	if l.envBytes += bytes; l.envBytes > maxEnvBytes {
		l.stop(origin, "variables expand past the limit of 64 MiB")
	}
	return !l.stopped
}
