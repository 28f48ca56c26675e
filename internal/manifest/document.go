package manifest

import (
	"iter"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/probe-agent/probe-agent/internal/spec"
)

const tooDeep = "the input is nested deeper than the limit of 200 levels"

// node is one mapping, list or scalar of a document.
type node = yaml.Node

// nodeBytes is about what a key or a value needs around it when written out: punctuation and indentation.
const nodeBytes = 8

// document is one parsed document, and what has been learnt about its nodes.
type document struct {
	*loader
	file string

	// anchors has the extent of each anchored node that is complete.
	anchors map[*yaml.Node]extent
	// replaced maps a key to the earlier, equal key that it won against.
	replaced map[*yaml.Node]*yaml.Node
	// accounted holds the keys that were read or reported, so that misplaced ones stand out.
	accounted map[*yaml.Node]bool
	// faulty holds the fields reported as unknown or of the wrong type, so that nothing is piled on top.
	faulty map[*yaml.Node]bool
	// containerNodes holds the mappings that were read as containers.
	containerNodes map[*yaml.Node]bool
}

func newDocument(l *loader, file string) *document {
	return &document{
		loader: l, file: file,
		anchors: map[*yaml.Node]extent{}, replaced: map[*yaml.Node]*yaml.Node{},
		accounted: map[*yaml.Node]bool{}, faulty: map[*yaml.Node]bool{},
		containerNodes: map[*yaml.Node]bool{},
	}
}

func (d *document) position(n *yaml.Node) spec.Position {
	return spec.Position{File: d.file, Line: n.Line, Column: n.Column}
}

// extent is how large a node would be with its aliases written out.
type extent struct{ bytes, depth int }

// flatten rids a tree of aliases, merge keys and repeated keys. An alias becomes a pointer to the
// node that it names, and counts against the limits as the copy that it stands for.
func (d *document) flatten(n *yaml.Node, depth int) (*yaml.Node, extent) {
	size := extent{bytes: len(n.Value) + nodeBytes}
	origin := spec.Origin{Position: d.position(n)}
	switch n.Kind {
	case yaml.AliasNode:
		var complete bool
		if size, complete = d.anchors[n.Alias]; !complete {
			d.stop(origin, "this alias is inside its own anchor")
		}
		d.grow(size.bytes, n)
		n = n.Alias
	case yaml.MappingNode, yaml.SequenceNode:
		for i := 0; i < len(n.Content) && !d.stopped; i++ {
			child, inner := d.flatten(n.Content[i], depth+1)
			n.Content[i] = child
			size.bytes += inner.bytes
			size.depth = max(size.depth, inner.depth)
		}
		size.depth++
		if n.Kind == yaml.MappingNode && !d.stopped {
			d.settleKeys(n)
		}
	}
	if depth+size.depth-1 > maxDepth {
		d.stop(origin, tooDeep)
	}
	if n.Anchor != "" {
		d.anchors[n] = size
	}
	return n, size
}

func (d *document) grow(bytes int, at *yaml.Node) {
	if d.bytes += bytes; d.bytes > maxBytes {
		d.stop(spec.Origin{Position: d.position(at)}, "aliases expand the input past the limit of 16 MiB")
	}
}

// settleKeys leaves each key once. As in kubectl the last one wins, even where that is a merged key
// which follows a written one; among the mappings of one merge key, the first wins.
func (d *document) settleKeys(mapping *yaml.Node) {
	type slot struct {
		index   int
		written bool
	}
	slots := map[string]slot{}
	settled := make([]*yaml.Node, 0, len(mapping.Content))
	set := func(key, val *yaml.Node, written bool) {
		earlier, repeated := slots[key.Value]
		if !repeated {
			slots[key.Value] = slot{len(settled), written}
			settled = append(settled, key, val)
			return
		}
		if earlier.written {
			winner := *key // a merged key is shared with mappings where it replaces nothing
			key = &winner
			d.replaced[key] = settled[earlier.index]
		}
		slots[key.Value] = slot{earlier.index, written}
		settled[earlier.index], settled[earlier.index+1] = key, val
	}
	for key, val := range pairs(mapping) {
		switch {
		case key.Kind != yaml.ScalarNode:
			d.fail(spec.Origin{Position: d.position(key)}, "a key must be a string; if this is a {{ template }}, render it first")
		case key.Value == "<<" && (key.Style == 0 || key.Tag == "!!merge"):
			for _, merged := range slices.Backward(d.mergedMappings(key, val)) {
				d.grow(len(merged.Content)*nodeBytes, key) // merges can nest without any alias
				for key, val := range pairs(merged) {
					set(key, val, false)
				}
			}
		default:
			set(key, val, true)
		}
	}
	mapping.Content = settled
}

func (d *document) mergedMappings(key, val *yaml.Node) []*yaml.Node {
	mappings := []*yaml.Node{val}
	if val.Kind == yaml.SequenceNode {
		mappings = val.Content
	}
	if slices.ContainsFunc(mappings, func(n *yaml.Node) bool { return n.Kind != yaml.MappingNode }) {
		d.fail(spec.Origin{Position: d.position(key)}, "<< merges a mapping or a list of mappings")
		return nil
	}
	return mappings
}

func pairs(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, val *yaml.Node) bool) {
		for i := 0; i < len(mapping.Content); i += 2 {
			if !yield(mapping.Content[i], mapping.Content[i+1]) {
				return
			}
		}
	}
}
