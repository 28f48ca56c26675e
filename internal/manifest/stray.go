package manifest

import "slices"

// strayFinder looks for the probes of an object that were not read because they are misspelt or in
// the wrong place. Such a probe would silently never run.
type strayFinder struct {
	// open is set where the schema is not Kubernetes's own. Operators have probe settings of their
	// own there, so only a whole probe counts, with its handler.
	open bool
	// podless is set for a custom resource with no pod spec, whose probes are its operator's business.
	podless bool
}

// holdsNoProbes reports whether a field holds free-form data, or a record of the past.
func holdsNoProbes(key string) bool {
	switch key {
	case "annotations", "labels", "matchLabels", "nodeSelector", "managedFields", "status", "openAPIV3Schema":
		return true
	}
	return false
}

func (f strayFinder) search(v value) {
	inContainer := v.doc.containerNodes[v.node]
	if inContainer {
		f.open = false
	}
	for key, field := range v.children() {
		if holdsNoProbes(key) || v.doc.faulty[field.at] {
			continue
		}
		if key != "" && !v.doc.accounted[field.at] && f.report(key, field, v, inContainer) {
			continue
		}
		f.search(field)
	}
}

// report judges one field that nothing has read, and says whether it was a stray.
func (f strayFinder) report(key string, field, parent value, inContainer bool) bool {
	if meant := closest(key, listKeys...); meant != "" && meant != key && holdsProbe(field) {
		field.failf("unknown field, so its probes would never run; did you mean %s?", meant)
		return true
	}
	meant := f.probeKeyMeant(key, field, parent, inContainer)
	switch {
	case meant == "":
		return false
	case f.podless:
		field.warnf("is not in a pod spec's container, so it is not read")
	case meant != key && inContainer && homeOf(meant) == homeOf("lifecycle"):
		field.failf("unknown field; did you mean %s?", meant)
	case meant != key:
		field.failf("unknown field; did you mean %s? It belongs %s", meant, homeOf(meant))
	default:
		field.failf("is misplaced and would have no effect; it belongs %s, so check the indentation", homeOf(meant))
	}
	return true
}

// probeKeyMeant gives the key of a probe, a hook or a part of one that a field seems to be.
func (f strayFinder) probeKeyMeant(key string, field, parent value, inContainer bool) string {
	if f.open {
		if field.hasAny(handlerKeys...) || field.is(typeMapping) && parent.peek("containers").is(typeList) {
			return closest(key, probeKeys...)
		}
		return ""
	}
	// Outside a container a string is data, such as a volume's attribute.
	if !inContainer && field.is(typeString) {
		return ""
	}
	if meant := probeKeyLike(key); meant != "" {
		return meant
	}
	if field.is(typeMapping) {
		return closest(key, slices.Concat(handlerKeys, hookKeys, []string{"lifecycle"})...)
	}
	return closest(key, timingKeys...)
}

// holdsProbe reports whether a container, or a list of them, has something like a probe.
func holdsProbe(v value) bool {
	for key, field := range v.children() {
		if key == "" && field.is(typeMapping) && holdsProbe(field) || key != "" && probeKeyLike(key) != "" {
			return true
		}
	}
	return false
}
