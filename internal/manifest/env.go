package manifest

import (
	"github.com/probe-agent/probe-agent/internal/spec"
)

// pendingEnv is a container's environment as written: envFrom first, then env.
type pendingEnv struct {
	pod       *spec.Pod
	container *spec.Container
	namespace string
	entries   []envEntry
}

// envSource is where a variable's value comes from.
type envSource int

const (
	fromLiteral  envSource = iota // text, after expansion
	fromField                     // text as it is
	fromKey                       // one key of a store
	fromStore                     // every key of a store, with name as the prefix
	fromHostname                  // the machine's name, unless the agent has the variable
	fromNowhere                   // only the agent's own variable; text says why
)

type envEntry struct {
	origin     spec.Origin
	source     envSource
	name, text string

	storeKind, storeName, key string
	optional                  bool
}

func (r containerReader) readEnv(container value) {
	env := pendingEnv{pod: r.pod, container: r.container, namespace: r.workload.namespace}
	for item := range container.get("envFrom").items() {
		entry := envEntry{origin: item.origin(), source: fromStore, name: item.get("prefix").text()}
		switch source, ref := soleSource(item, "configMapRef", "secretRef"); source {
		case "configMapRef":
			entry.refer("ConfigMap", ref)
		case "secretRef":
			entry.refer("Secret", ref)
		default:
			continue
		}
		env.entries = append(env.entries, entry)
	}
	for item := range container.get("env").concealed().items() {
		env.entries = append(env.entries, r.readEnvEntry(item))
	}
	if len(env.entries) > 0 {
		container.doc.envs = append(container.doc.envs, env)
	}
}

func (r containerReader) readEnvEntry(v value) envEntry {
	v.warnOfTypos("name", "value", "valueFrom")
	entry := envEntry{origin: v.origin(), name: v.get("name").validText(spec.ValidateEnvName), text: v.get("value").text()}
	from := v.get("valueFrom")
	if !from.expect(typeMapping) {
		return entry
	}
	if entry.text != "" {
		from.failf("may not be set beside value; keep one of them")
	}
	from.confidential = false
	switch source, ref := soleSource(from, "configMapKeyRef", "secretKeyRef", "fieldRef", "resourceFieldRef", "fileKeyRef"); source {
	case "configMapKeyRef":
		entry.referToKey("ConfigMap", ref)
	case "secretKeyRef":
		entry.referToKey("Secret", ref)
	case "fieldRef":
		entry.source, entry.text = r.readFieldRef(ref.get("fieldPath"))
	case "resourceFieldRef":
		entry.source, entry.text = r.readResourceFieldRef(ref)
	case "fileKeyRef":
		entry.source, entry.text = fromNowhere, "fileKeyRef needs a volume"
		entry.optional = ref.get("optional").boolean(false)
	}
	return entry
}

// soleSource finds the one source that is set.
func soleSource(v value, sources ...string) (name string, ref value) {
	set := 0
	for _, source := range sources {
		if field := v.get(source); field.present() {
			name, ref = source, field
			set++
		}
	}
	if set != 1 && v.expect(typeMapping) {
		v.failf("must have exactly one of %s", joinWords(sources, "and"))
	}
	return name, ref
}

func (e *envEntry) refer(kind string, ref value) {
	name := ref.get("name")
	name.require()
	e.storeKind, e.storeName, e.optional = kind, readName(name), ref.get("optional").boolean(false)
}

func (e *envEntry) referToKey(kind string, ref value) {
	e.refer(kind, ref)
	key := ref.get("key")
	key.require()
	e.source, e.key = fromKey, readName(key)
}
