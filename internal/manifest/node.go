package manifest

import "iter"

// valueType is a node's type.
type valueType uint8

const (
	typeNull valueType = iota
	typeBool
	typeNumber
	typeString
	typeList
	typeMapping
)

// String names the type as messages do.
func (t valueType) String() string {
	return [...]string{"null", "a boolean", "a number", "a string", "a list", "a mapping"}[t]
}

// node is one mapping, list or scalar. It is kept small, since a document may have millions.
type node struct {
	Value string
	// Content is a list's items, or a mapping's keys and values in turn.
	Content      []*node
	Line, Column int32
	kind         valueType

	// binary is the tag !!binary, and merges the key <<.
	binary, merges bool
	// parameter marks the default of a Template's parameter, which is also a string whatever it looks like.
	// unknown marks a value that holds a parameter with no default.
	parameter, unknown bool
}

func typeOf(n *node) valueType {
	if n == nil {
		return typeNull
	}
	return n.kind
}

func (n *node) isCollection() bool { return typeOf(n) == typeList || typeOf(n) == typeMapping }

func pairs(mapping *node) iter.Seq2[*node, *node] {
	return func(yield func(key, val *node) bool) {
		for i := 0; i < len(mapping.Content); i += 2 {
			if !yield(mapping.Content[i], mapping.Content[i+1]) {
				return
			}
		}
	}
}
