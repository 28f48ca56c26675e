package manifest

import (
	"maps"
	"slices"

	"github.com/probe-agent/probe-agent/internal/spec"
)

// anyNamespace indexes a store for the pods that leave their namespace to kubectl.
const anyNamespace = "*"

type storeID struct{ kind, namespace, name string }

// store is the data of a ConfigMap or a Secret.
type store struct {
	entries map[string]storeEntry
	keys    []string
}

// storeEntry keeps a bad value's problem, which only matters if a container uses the value.
type storeEntry struct {
	text    string
	problem *spec.Problem
}

func readStore(object value, kind string) {
	s := &store{entries: map[string]storeEntry{}}
	s.add(object.get("data"), kind == "Secret")
	if kind == "Secret" {
		s.add(object.get("stringData"), false)
	}
	s.keys = slices.Sorted(maps.Keys(s.entries))
	w := readWorkload(object, kind)
	object.doc.stores[storeID{kind, w.namespace, w.name}] = s
	object.doc.stores[storeID{kind, anyNamespace, w.name}] = s
}

func (s *store) add(data value, encoded bool) {
	for key, field := range data.concealed().fields() {
		var entry storeEntry
		var err error
		switch {
		case !field.present():
		case !field.is(typeString):
			entry.problem = new(field.problem("is %s; must be a string, so put it in quotes", field.shown()))
		case encoded:
			entry.text, err = decodeBase64(field.node.Value)
		default:
			entry.text, err = stringOf(field.node)
		}
		if err != nil {
			entry.problem = new(field.problem("%v; a Secret takes plain text under stringData", err))
		}
		s.entries[key] = entry
	}
}

// findStore lets an object without a namespace be in any, since kubectl -n would put it there.
func (l *loader) findStore(kind, namespace, name string) *store {
	candidates := []string{namespace, ""}
	if namespace == "" {
		candidates = []string{"", spec.DefaultNamespace, anyNamespace}
	}
	for _, candidate := range candidates {
		if s := l.stores[storeID{kind, candidate, name}]; s != nil {
			return s
		}
	}
	return nil
}
