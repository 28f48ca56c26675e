package manifest

import (
	"bytes"
	"slices"
	"unicode/utf8"
)

// commonParser reads the YAML that nearly all manifests are written in, several times as fast as the
// library and in a third of the memory. It gives up, with a nil node, on anchors, tags, repeated keys,
// tabs between tokens, any mistake, and whatever else parsers disagree on. The library then reads the
// document, so every message is the library's. FuzzCommon holds the two, and kubectl's parser, to one result.
type commonParser struct {
	data []byte
	cursor

	depth, nodes int
	// open holds the children of the collections that are not complete, and spare the nodes to hand out.
	open  []*node
	spare []node
}

type cursor struct {
	pos, line, lineStart int
	// column is that of the byte at counted.
	column, counted int
}

func parseCommon(part section) (*node, bool) {
	data := part.Data
	if bytes.IndexByte(data, '\r') >= 0 {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	if !isOrdinaryText(data) {
		return nil, false
	}
	p := commonParser{data: data, cursor: cursor{line: part.linesBefore + 1, column: 1}}
	if isSeparator(data) {
		if p.pos += len("---"); !p.endsLine() {
			return nil, false
		}
	}
	if p.skip(); p.done() {
		return p.newNode(typeNull), true
	}
	root := p.block(-1)
	return root, root.isCollection() && p.done()
}

// isOrdinaryText refuses control characters, the line breaks beyond \n, and further document markers.
func isOrdinaryText(data []byte) bool {
	for i := 0; i < len(data); i++ {
		switch b := data[i]; {
		case ' ' <= b && b <= '~', b == '\t', b == '\n':
		case b < utf8.RuneSelf:
			return false
		default:
			r, size := utf8.DecodeRune(data[i:])
			if r < 0xA0 || r == 0x2028 || r == 0x2029 || r == 0xFEFF || 0xFFFD <= r && r <= 0xFFFF {
				return false
			}
			i += size - 1
		}
	}
	return !bytes.Contains(data, []byte("\n---")) && !bytes.Contains(data, []byte("\n...")) &&
		!bytes.HasPrefix(data, []byte("...")) && (isSeparator(data) || !bytes.HasPrefix(data, []byte("---")))
}

func (p *commonParser) done() bool { return p.pos >= len(p.data) }

// peek takes the end of the text for the end of a line.
func (p *commonParser) peek(ahead int) byte {
	if p.pos+ahead >= len(p.data) {
		return '\n'
	}
	return p.data[p.pos+ahead]
}

func (p *commonParser) beforeBlank() bool { return p.peek(1) == ' ' || p.peek(1) == '\n' }

func (p *commonParser) indent() int { return p.pos - p.lineStart }

func (p *commonParser) atDash() bool { return p.peek(0) == '-' && p.beforeBlank() }

func (p *commonParser) skipSpaces() {
	for p.peek(0) == ' ' {
		p.pos++
	}
}

func (p *commonParser) nextLine() { p.pos, p.line, p.lineStart = p.pos+1, p.line+1, p.pos+1 }

func (p *commonParser) restOfLine() []byte {
	line, _, _ := bytes.Cut(p.data[min(p.pos, len(p.data)):], []byte("\n"))
	return line
}

// endsLine passes spaces and a comment, and reports whether the line has nothing else.
func (p *commonParser) endsLine() bool {
	if p.skipSpaces(); p.peek(0) == '#' && (p.indent() == 0 || p.data[p.pos-1] == ' ') {
		p.pos += len(p.restOfLine())
	}
	return p.peek(0) == '\n'
}

// skip moves to the next token.
func (p *commonParser) skip() {
	for p.endsLine() && !p.done() {
		p.nextLine()
	}
}

func (p *commonParser) newNode(kind valueType) *node {
	if len(p.spare) == 0 {
		p.spare = make([]node, 32)
	}
	if p.counted < p.lineStart {
		p.column, p.counted = 1, p.lineStart
	}
	if end := min(p.pos, len(p.data)); end > p.counted {
		p.column, p.counted = p.column+utf8.RuneCount(p.data[p.counted:end]), end
	}
	n := &p.spare[0]
	p.spare, p.nodes = p.spare[1:], p.nodes+1
	n.kind, n.Line, n.Column = kind, int32(p.line), int32(p.column)
	return n
}

// collect fills a collection with what the function adds to open.
func (p *commonParser) collect(kind valueType, children func() bool) *node {
	n, first := p.newNode(kind), len(p.open)
	if p.depth++; p.depth >= maxDepth || !children() {
		return nil
	}
	n.Content, p.open, p.depth = slices.Clone(p.open[first:]), p.open[:first], p.depth-1
	if kind == typeMapping && repeatsKey(n) {
		return nil
	}
	return n
}

func (p *commonParser) add(child *node) bool {
	p.open = append(p.open, child)
	return child != nil && p.nodes <= maxNodes
}

func repeatsKey(mapping *node) bool {
	seen := map[string]struct{}{}
	for key := range pairs(mapping) {
		seen[key.Value] = struct{}{}
	}
	return len(seen) < len(mapping.Content)/2
}

// block reads whatever begins here, within a collection that is indented by parent, and moves to the next token.
func (p *commonParser) block(parent int) *node {
	indent := p.indent()
	if p.atDash() {
		return p.collect(typeList, func() bool { return p.items(indent) })
	}
	start := p.cursor
	key := p.key(false)
	if key == nil {
		p.cursor = start
		return p.inline(parent)
	}
	mapping := p.collect(typeMapping, func() bool { return p.add(key) && p.add(p.fieldValue(indent)) && p.fields(indent) })
	if mapping != nil {
		mapping.Line, mapping.Column = key.Line, key.Column
	}
	return mapping
}

func (p *commonParser) items(indent int) bool {
	for !p.done() && p.indent() == indent && p.atDash() {
		p.pos++
		if p.skip(); p.done() || p.indent() <= indent || !p.add(p.block(indent)) {
			return false
		}
	}
	return p.done() || p.indent() <= indent
}

func (p *commonParser) fields(indent int) bool {
	for !p.done() && p.indent() == indent {
		if !p.add(p.key(false)) || !p.add(p.fieldValue(indent)) {
			return false
		}
	}
	return p.done() || p.indent() < indent
}

func (p *commonParser) fieldValue(indent int) *node {
	if !p.endsLine() {
		return p.inline(indent)
	}
	if p.skip(); p.done() || p.indent() < indent || p.indent() == indent && !p.atDash() {
		return p.newNode(typeNull)
	}
	return p.block(indent)
}

// key reads a key and its colon.
func (p *commonParser) key(inFlow bool) *node {
	const longest = 1000 // YAML allows 1024
	start, line, quoted := p.pos, p.line, p.peek(0) == '"' || p.peek(0) == '\''
	key := p.scalar(-1, inFlow)
	if key == nil || p.line != line || p.pos-start > longest || key.Value == "<<" || p.peek(0) != ':' || !p.beforeBlank() && (!quoted || !inFlow) {
		return nil
	}
	p.pos++
	return key
}

// inline reads a scalar or a flow collection that ends its line, and moves to the next token.
func (p *commonParser) inline(parent int) *node {
	var n *node
	switch p.peek(0) {
	case '|', '>':
		n = p.blockScalar(parent)
		p.skip()
		return n
	case '[', '{', '"', '\'':
		n = p.flow(parent)
	default:
		n = p.foldedPlain(parent)
	}
	if n == nil || !p.endsLine() {
		return nil
	}
	p.skip()
	return n
}

// flow reads […], {…} or a scalar within them.
func (p *commonParser) flow(parent int) *node {
	kind, closer := typeList, byte(']')
	if p.peek(0) == '{' {
		kind, closer = typeMapping, '}'
	} else if p.peek(0) != '[' {
		return p.scalar(parent, true)
	}
	advance := func() bool { p.skip(); return !p.done() && p.indent() > parent }
	return p.collect(kind, func() bool {
		for p.pos++; advance() && p.peek(0) != closer; p.pos++ {
			if kind == typeMapping && (!p.add(p.key(true)) || !advance()) || !p.add(p.flow(parent)) || !advance() {
				return false
			}
			if p.peek(0) != ',' {
				break
			}
		}
		closed := p.peek(0) == closer && p.indent() > parent
		p.pos++
		return closed
	})
}
