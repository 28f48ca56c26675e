package manifest

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"
)

// scalar reads a quoted scalar, or one line of a plain one.
func (p *commonParser) scalar(parent int, inFlow bool) *node {
	first := p.peek(0)
	if first == '"' || first == '\'' {
		return p.quoted(parent)
	}
	switch {
	case strings.IndexByte(",[]{}#&*!|>%@`\n\t", first) >= 0:
		return nil
	case strings.IndexByte("-?:", first) < 0:
	case p.beforeBlank(), inFlow && (first != '-' || strings.IndexByte(",[]{}", p.peek(1)) >= 0):
		return nil
	}
	n := p.newNode(typeString)
	text, ok := p.plainText(inFlow)
	if !ok {
		return nil
	}
	n.Value = string(text)
	n.kind = unquotedType(n.Value)
	return n
}

// plainText reads up to the end of the line, a comment or a key's colon.
func (p *commonParser) plainText(inFlow bool) (text []byte, ok bool) {
	start := p.pos
	for ok = true; ; p.pos++ {
		switch p.peek(0) {
		case '\n':
		case '\t':
			ok = false
		case ' ':
			if p.peek(1) != '#' {
				continue
			}
		case ':':
			if ok = !inFlow || strings.IndexByte(",[]{}", p.peek(1)) < 0; ok && !p.beforeBlank() {
				continue
			}
		case ',', '[', ']', '{', '}', '?':
			if !inFlow {
				continue
			}
			ok = p.peek(0) != '?'
		default:
			continue
		}
		return bytes.TrimRight(p.data[start:p.pos], " "), ok
	}
}

// foldedPlain reads a plain scalar with the further lines that are indented under its parent.
func (p *commonParser) foldedPlain(parent int) *node {
	n := p.scalar(parent, false)
	if n == nil {
		return nil
	}
	var folded []byte
	for p.peek(0) == '\n' {
		end := p.cursor
		breaks := p.lineBreaks()
		if p.done() || p.indent() <= parent || p.peek(0) == '#' {
			p.cursor = end
			break
		}
		text, ok := p.plainText(false)
		if !ok {
			return nil
		}
		folded = append(fold(folded, breaks), text...)
	}
	if folded != nil {
		n.Value, n.kind = n.Value+string(folded), typeString
	}
	return n
}

// lineBreaks passes line breaks and the indentation after them, and counts them.
func (p *commonParser) lineBreaks() (breaks int) {
	for ; p.peek(0) == '\n' && !p.done(); breaks++ {
		p.nextLine()
		p.skipSpaces()
	}
	return breaks
}

// fold adds what line breaks stand for: one is a space, and of several the first is dropped.
func fold(text []byte, breaks int) []byte {
	if breaks == 1 {
		return append(text, ' ')
	}
	return appendBreaks(text, breaks-1)
}

func appendBreaks(text []byte, breaks int) []byte {
	for range breaks {
		text = append(text, '\n')
	}
	return text
}

func (p *commonParser) quoted(parent int) *node {
	n, quote := p.newNode(typeString), p.peek(0)
	text := make([]byte, 0, 64)
	kept := 0 // the length of text without the spaces that a line break would drop
	for p.pos++; !p.done(); {
		switch b := p.peek(0); {
		case b == '\t':
			return nil
		case b == '\'' && quote == '\'' && p.peek(1) == '\'':
			text, p.pos = append(text, b), p.pos+2
		case b == quote:
			n.Value, p.pos = string(text), p.pos+1
			return n
		case b == '\n':
			if text = fold(text[:kept], p.lineBreaks()); p.indent() <= parent {
				return nil
			}
		case b == '\\' && quote == '"':
			if text = p.escape(text, parent); text == nil {
				return nil
			}
		default:
			if text, p.pos = append(text, b), p.pos+1; b == ' ' {
				continue
			}
		}
		kept = len(text)
	}
	return nil
}

// escape adds what a backslash and the text after it stand for, or gives nil.
func (p *commonParser) escape(text []byte, parent int) []byte {
	p.pos++
	if i := strings.IndexByte(`"\ ntr`, p.peek(0)); i >= 0 {
		p.pos++
		return append(text, "\"\\ \n\t\r"[i])
	}
	if p.peek(0) == '\n' {
		if text = appendBreaks(text, p.lineBreaks()-1); p.indent() > parent {
			return text
		}
	} else if p.peek(0) == 'u' && p.pos+5 <= len(p.data) {
		if code, err := strconv.ParseUint(string(p.data[p.pos+1:p.pos+5]), 16, 16); err == nil && utf8.ValidRune(rune(code)) {
			p.pos += 5
			return utf8.AppendRune(text, rune(code))
		}
	}
	return nil
}

// blockScalar reads | or >, with or without -, and stops at the start of the first line that is not part of it.
func (p *commonParser) blockScalar(parent int) *node {
	n, folds, strips := p.newNode(typeString), p.peek(0) == '>', p.peek(1) == '-'
	if p.pos++; strips {
		p.pos++
	}
	if !p.endsLine() {
		return nil
	}
	p.nextLine()
	first := p.restOfLine()
	indent := len(first) - len(bytes.TrimLeft(first, " "))
	if indent <= max(parent, 0) || indent == len(first) || first[indent] == '\t' {
		return nil
	}
	var text []byte
	breaks, flush := 0, false // flush is whether the line before began at the indentation
	for ; !p.done(); p.nextLine() {
		line := p.restOfLine()
		spaces := len(line) - len(bytes.TrimLeft(line, " "))
		if spaces < indent && spaces < len(line) {
			break
		}
		if p.pos += len(line); p.done() {
			return nil
		}
		if len(line) > indent {
			wasFlush := flush
			if flush = line[indent] != ' ' && line[indent] != '\t'; folds && wasFlush && flush {
				text = fold(text, breaks)
			} else {
				text = appendBreaks(text, breaks)
			}
			text, breaks = append(text, line[indent:]...), 0
		}
		breaks++
	}
	if !strips {
		text = append(text, '\n')
	}
	n.Value = string(text)
	return n
}
