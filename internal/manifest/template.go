package manifest

import (
	"maps"
	"slices"
	"strings"
)

func (t objectType) isOpenShiftTemplate() bool {
	return t.kind == "Template" && (t.apiVersion == "v1" || strings.HasPrefix(t.apiVersion, "template.openshift.io/"))
}

// parameters has the defaults of an OpenShift Template's parameters by name: nil for one that has none.
type parameters map[string]*node

func readParameters(template value) parameters {
	all := parameters{}
	for _, item := range template.peek("parameters").children() {
		name, fallback := item.peek("name").peekText(), item.peek("value")
		if all[name] = nil; fallback.present() && fallback.node.Value != "" {
			all[name] = fallback.node
		}
	}
	return all
}

func (p parameters) names() []string { return slices.Sorted(maps.Keys(p)) }

// fill replaces each ${NAME} and ${{NAME}} at or below n with its default, and marks what has none as unknown.
func (p parameters) fill(d *document, n *node) {
	for _, child := range n.Content {
		p.fill(d, child)
	}
	if n.kind != typeString || !strings.Contains(n.Value, "${") || n.unknown || d.stopped {
		return
	}
	pieces := strings.Split(n.Value, "${")
	for i := 1; i < len(pieces) && !d.stopped; i++ {
		inner, doubled := strings.CutPrefix(pieces[i], "{")
		name, rest, closed := strings.Cut(inner, "}")
		if doubled {
			rest, closed = strings.CutPrefix(rest, "}")
		}
		fallback, declared := p[name]
		if !closed || fallback == nil {
			pieces[i], n.unknown = "${"+pieces[i], n.unknown || closed && declared
			continue
		}
		d.grow(len(fallback.Value), n)
		pieces[i], n.parameter = fallback.Value+rest, true
	}
	if d.stopped {
		return
	}
	if n.Value = strings.Join(pieces, ""); n.parameter && unquotedType(n.Value) != typeNull {
		n.kind = unquotedType(n.Value)
	}
}

// hasUnknownTime reports whether a parameter with no default stands for a time or a threshold.
func hasUnknownTime(n *node) bool {
	if n.kind == typeMapping {
		for key, val := range pairs(n) {
			if val.unknown && (strings.HasSuffix(strings.ToLower(key.Value), "seconds") || strings.HasSuffix(key.Value, "Threshold")) {
				return true
			}
		}
	}
	return slices.ContainsFunc(n.Content, hasUnknownTime)
}
