package handlers

import (
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/probe-agent/probe-agent/internal/spec"
)

const (
	// minSecretLength keeps values such as "1" or "true" from blanking out ordinary output.
	minSecretLength = 6
	// formerSecrets is how many replaced values stay hidden, since an app may go on printing them.
	formerSecrets = 64
)

// Secrets hides known values in text that a target wrote. The zero value is ready to use.
type Secrets struct {
	mu      sync.Mutex
	current map[string][]string // by source
	former  []string
}

// Set replaces the values that come from one source, such as a file.
func (s *Secrets) Set(source string, values ...string) {
	var forms []string
	for _, value := range values {
		forms = append(forms, spellings(value)...)
	}
	slices.Sort(forms)
	forms = slices.Compact(forms)

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, old := range s.current[source] {
		if _, kept := slices.BinarySearch(forms, old); !kept {
			s.former = append(s.former, old)
		}
	}
	s.former = slices.Delete(s.former, 0, max(len(s.former)-formerSecrets, 0))
	if s.current == nil {
		s.current = map[string][]string{}
	}
	s.current[source] = forms
}

// Learn hides a pod's secrets, those in files included, even before the probe that sends them has run.
func (s *Secrets) Learn(pod *spec.Pod) {
	s.Set("", pod.Secrets...)
	for _, c := range pod.AllContainers() {
		for _, action := range c.Actions() {
			if action.HTTPGet == nil {
				continue
			}
			for _, h := range action.HTTPGet.Headers {
				if isInFile(h) {
					_, _ = s.ReadFile(h.ValueFile) // the attempt reports a missing file
				}
			}
		}
	}
}

// ReadFile reads a secret, less trailing white space, and hides it from now on.
func (s *Secrets) ReadFile(path string) (string, error) {
	content, err := readSmallFile(path)
	if err != nil {
		return "", err
	}
	value := strings.TrimRightFunc(string(content), unicode.IsSpace)
	s.Set(path, value)
	return value, nil
}

// spellings are the forms in which a value comes back: as it is, quoted in an error, escaped in a
// URL, line by line, or as a credential without its scheme.
func spellings(value string) []string {
	value = strings.TrimSpace(value)
	plain := []string{value}
	if words := strings.Fields(value); strings.Contains(value, "\n") {
		for line := range strings.Lines(value) {
			plain = append(plain, strings.TrimSpace(line))
		}
	} else if len(words) == 2 {
		plain = append(plain, words[1])
	}
	var forms []string
	for _, p := range plain {
		if len(p) >= minSecretLength {
			quoted := strconv.Quote(p)
			forms = append(forms, p, quoted[1:len(quoted)-1], url.QueryEscape(p), url.PathEscape(p))
		}
	}
	return forms
}

// Hide cuts text to the output limit and replaces each secret in it with ***.
func (s *Secrets) Hide(text string) string {
	cut := len(text) >= outputLimit
	text = text[:min(len(text), outputLimit)]
	// Marking first copes with secrets that overlap.
	hidden := make([]bool, len(text))
	s.mu.Lock()
	for _, secrets := range s.current {
		markAll(hidden, text, secrets, cut)
	}
	markAll(hidden, text, s.former, cut)
	s.mu.Unlock()

	var b strings.Builder
	for i := range len(text) {
		if !hidden[i] {
			b.WriteByte(text[i])
		} else if i == 0 || !hidden[i-1] {
			b.WriteString("***")
		}
	}
	return b.String()
}

func markAll(hidden []bool, text string, secrets []string, cut bool) {
	for _, secret := range secrets {
		opening := secret[:minSecretLength]
		for at, marked := 0, 0; ; at++ {
			next := strings.Index(text[at:], opening)
			if next < 0 {
				break
			}
			at += next
			if strings.HasPrefix(text[at:], secret) || cut && strings.HasPrefix(secret, text[at:]) {
				for marked = max(marked, at); marked < min(at+len(secret), len(text)); marked++ {
					hidden[marked] = true
				}
			}
		}
	}
}
