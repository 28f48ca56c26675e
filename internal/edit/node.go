package edit

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/probe-agent/probe-agent/internal/manifest"
	"github.com/probe-agent/probe-agent/internal/spec"
)

// Node is a scalar, a mapping or a list. Nil stands for a field that is absent, and can be read.
// A node belongs in one place of a tree; Clone it for another.
type Node struct {
	kind  yaml.Kind
	style yaml.Style
	// tag is set only where one was written.
	tag, text string
	fields    []field
	items     []*Node

	position spec.Position
	// written is what stands in this node's place in the text. It tells the items of a list apart.
	written *yaml.Node
}

type field struct{ key, value *Node }

// String makes a string, which is quoted where it needs to be.
func String(text string) *Node {
	n := &Node{kind: yaml.ScalarNode, text: text}
	switch {
	case strings.Contains(text, "\n"):
		n.style = yaml.LiteralStyle
	case !n.isString() || looksLikeDate(text):
		n.style = yaml.DoubleQuotedStyle
	}
	return n
}

// Quoted makes a string that is always in quotes.
func Quoted(text string) *Node {
	return &Node{kind: yaml.ScalarNode, style: yaml.DoubleQuotedStyle, text: text}
}

// looksLikeDate finds what YAML 1.1 readers other than kubectl take for a date or a time.
func looksLikeDate(text string) bool {
	return strings.IndexAny(text, "0123456789") == 0 && strings.ContainsAny(text, "-:")
}

// Int makes a number.
func Int(number int) *Node { return &Node{kind: yaml.ScalarNode, text: strconv.Itoa(number)} }

// Bool makes a boolean.
func Bool(truth bool) *Node { return &Node{kind: yaml.ScalarNode, text: strconv.FormatBool(truth)} }

// Null makes a null.
func Null() *Node { return &Node{kind: yaml.ScalarNode} }

// Map makes an empty mapping, to be filled by With.
func Map() *Node { return &Node{kind: yaml.MappingNode} }

// List makes a list.
func List(items ...*Node) *Node { return &Node{kind: yaml.SequenceNode, items: items} }

// With is Set, for building a mapping in one expression. It leaves out a nil value.
func (n *Node) With(key string, value *Node) *Node {
	if value != nil {
		n.Set(key, value)
	}
	return n
}

// Flow has a new collection written on one line.
func (n *Node) Flow() *Node {
	n.style |= yaml.FlowStyle
	return n
}

// Position is where the node was written, or its key if it has one. It is zero for a new node.
func (n *Node) Position() spec.Position { return n.position }

// Text is a scalar's text, and empty for anything else.
func (n *Node) Text() string {
	if n.IsNull() {
		return ""
	}
	return n.text
}

// IsNull reports whether the node is null or absent.
func (n *Node) IsNull() bool { return n == nil || manifest.IsNull(n.bare()) }

// IsMapping reports whether the node is a mapping.
func (n *Node) IsMapping() bool { return n != nil && n.kind == yaml.MappingNode }

// IsList reports whether the node is a list.
func (n *Node) IsList() bool { return n != nil && n.kind == yaml.SequenceNode }

func (n *Node) isString() bool { return manifest.IsString(n.bare()) }

func (n *Node) isEmpty() bool { return len(n.fields)+len(n.items) == 0 }

func (n *Node) bare() *yaml.Node {
	return &yaml.Node{Kind: n.kind, Style: n.style, Tag: n.tag, Value: n.text}
}

// Get follows keys through mappings.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		i := n.index(key)
		if i < 0 {
			return nil
		}
		n = n.fields[i].value
	}
	return n
}

func (n *Node) index(key string) int {
	if n == nil {
		return -1
	}
	return slices.IndexFunc(n.fields, func(f field) bool { return f.key.text == key })
}

// Keys lists a mapping's keys in order.
func (n *Node) Keys() (keys []string) {
	if n != nil {
		for _, f := range n.fields {
			keys = append(keys, f.key.text)
		}
	}
	return keys
}

// Items lists a list's items.
func (n *Node) Items() []*Node {
	if n == nil {
		return nil
	}
	return slices.Clone(n.items)
}

// Set gives a mapping's key a value. A new key comes last. Of an old value, whatever the new one
// also says stays as it was written.
func (n *Node) Set(key string, value *Node) {
	if i := n.index(key); i >= 0 {
		n.fields[i].value = value
		return
	}
	n.become(yaml.MappingNode)
	n.fields = append(n.fields, field{String(key), value})
}

// SetBefore is Set, but puts a new key before another, if that is there.
func (n *Node) SetBefore(key string, value *Node, other string) {
	if i := n.index(other); i >= 0 && n.index(key) < 0 {
		n.fields = slices.Insert(n.fields, i, field{String(key), value})
		return
	}
	n.Set(key, value)
}

// Ensure gives the value of a key, and first makes it an empty mapping if it is absent or null.
func (n *Node) Ensure(key string) *Node {
	if n.Get(key).IsNull() {
		n.Set(key, Map())
	}
	return n.Get(key)
}

// Rename gives a field another key, in place of any field that has it.
func (n *Node) Rename(key, newKey string) {
	if n.index(key) >= 0 && key != newKey {
		n.Delete(newKey)
		f := &n.fields[n.index(key)]
		renamed := String(newKey)
		renamed.written = f.key.written
		f.key = renamed
	}
}

// Delete removes a key, if it is there.
func (n *Node) Delete(key string) {
	if i := n.index(key); i >= 0 {
		n.fields = slices.Delete(n.fields, i, i+1)
	}
}

// Insert puts an item into a list, before the one at an index.
func (n *Node) Insert(index int, item *Node) {
	n.become(yaml.SequenceNode)
	n.items = slices.Insert(n.items, index, item)
}

// Append puts an item at the end of a list.
func (n *Node) Append(item *Node) { n.Insert(len(n.items), item) }

// Remove takes the item at an index out of a list.
func (n *Node) Remove(index int) { n.items = slices.Delete(n.items, index, index+1) }

// become drops what a node held as another kind, such as a null.
func (n *Node) become(kind yaml.Kind) {
	if n.kind != kind {
		*n = Node{kind: kind, position: n.position, written: n.written}
	} else if n.isEmpty() {
		n.style &^= yaml.FlowStyle // {} and [] have no other way to be written
	}
}

// Clone copies a node and all below it.
func (n *Node) Clone() *Node {
	if n == nil {
		return nil
	}
	clone := *n
	clone.fields, clone.items = slices.Clone(n.fields), slices.Clone(n.items)
	for i, f := range n.fields {
		clone.fields[i].value = f.value.Clone()
	}
	for i, item := range n.items {
		clone.items[i] = item.Clone()
	}
	return &clone
}

// Equal reports whether two nodes say the same, in whatever style and order of keys.
func (n *Node) Equal(other *Node) bool {
	switch {
	case n == nil || other == nil:
		return n == other
	case n.kind != other.kind || len(n.fields) != len(other.fields):
		return false
	case n.kind == yaml.ScalarNode:
		return n.IsNull() && other.IsNull() || n.text == other.text && n.tag == other.tag && n.isString() == other.isString()
	}
	var byKey map[string]*Node
	for i, f := range n.fields {
		counterpart := other.fields[i].value
		if other.fields[i].key.text != f.key.text {
			if byKey == nil {
				byKey = other.byKey()
			}
			counterpart = byKey[f.key.text]
		}
		if !f.value.Equal(counterpart) {
			return false
		}
	}
	return slices.EqualFunc(n.items, other.items, (*Node).Equal)
}

func (n *Node) byKey() map[string]*Node {
	values := make(map[string]*Node, len(n.fields))
	for _, f := range n.fields {
		values[f.key.text] = f.value
	}
	return values
}

func (n *Node) size() int {
	size := 1
	for _, f := range n.fields {
		size += 1 + f.value.size()
	}
	for _, item := range n.items {
		size += item.size()
	}
	return size
}
