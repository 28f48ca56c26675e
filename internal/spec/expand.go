package spec

import "strings"

// Expand replaces each $(NAME) in text with its value in env, in one pass, as Kubernetes does.
// An unknown name stays as written, $$ becomes $, and any other $ is left alone.
func Expand(text string, env []EnvVar) string {
	if !strings.Contains(text, "$") {
		return text
	}
	values := make(map[string]string, len(env))
	for _, v := range env {
		values[v.Name] = v.Value
	}
	return ExpandFunc(text, func(name string) (string, bool) {
		value, ok := values[name]
		return value, ok
	})
}

// ExpandFunc is Expand with the variables behind a function.
func ExpandFunc(text string, lookup func(name string) (string, bool)) string {
	// Knowing where the last ) is spares a search to the end for each unclosed $(.
	lastCloser := strings.LastIndexByte(text, ')')
	var out strings.Builder
	for i := 0; i < len(text); {
		rest := text[i:]
		switch {
		case strings.HasPrefix(rest, "$$"):
			out.WriteByte('$')
			i += 2
		case strings.HasPrefix(rest, "$(") && i < lastCloser:
			reference := rest[:strings.IndexByte(rest, ')')+1]
			if value, ok := lookup(reference[2 : len(reference)-1]); ok {
				out.WriteString(value)
			} else {
				out.WriteString(reference)
			}
			i += len(reference)
		default:
			out.WriteByte(text[i])
			i++
		}
	}
	return out.String()
}
