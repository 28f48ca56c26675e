package manifest

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// IsKustomization reports whether a file has one of the names that Kustomize looks for.
func IsKustomization(name string) bool {
	return slices.Contains([]string{"kustomization.yaml", "kustomization.yml", "Kustomization"}, filepath.Base(name))
}

func (t objectType) isKustomization() bool {
	return strings.HasPrefix(t.apiVersion, "kustomize.config.k8s.io/") || t.kind == "Kustomization" && t.apiVersion == ""
}

// patchFiles lists the files that a kustomization applies as patches, relative to itself.
func patchFiles(kustomization value) (files []string) {
	for _, key := range []string{"patches", "patchesStrategicMerge", "patchesJson6902"} {
		for _, item := range kustomization.peek(key).children() {
			if file := item.peekText() + item.peek("path").peekText(); file != "" && !strings.Contains(file, "\n") {
				files = append(files, file)
			}
		}
	}
	return files
}

// looksLikePatch recognises a strategic-merge patch whose kustomization is not at hand. It gives
// orders to the merge, or it is a controller with no selector that is named as a patch or says nothing of
// what to run.
func looksLikePatch(object value, t objectType) bool {
	if t.podSpecPath() == nil {
		return false
	}
	if hasKey(object.node, "$patch") {
		return true
	}
	if object.peek("spec").hasAny("selector") {
		return false
	}
	words := strings.FieldsFunc(strings.ToLower(filepath.Base(object.doc.file)), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.Contains(words, "patch") || filepath.Base(filepath.Dir(object.doc.file)) == "patches" ||
		t.kind != "Pod" && !hasKey(object.node, "image") && !hasKey(object.node, "command")
}

// hasKey looks for a key at any depth, but not within an exec handler.
func hasKey(n *node, name string) bool {
	if n.kind != typeMapping {
		return slices.ContainsFunc(n.Content, func(item *node) bool { return hasKey(item, name) })
	}
	for key, val := range pairs(n) {
		if key.Value == name || key.Value != "exec" && hasKey(val, name) {
			return true
		}
	}
	return false
}
