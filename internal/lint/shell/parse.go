package shell

import "strings"

// maxCaptures bounds how deep $(…) is followed.
const maxCaptures = 8

type parser struct {
	rest     string
	commands []Command
	current  Command

	// depth counts the open compound commands, of which parentheses are the ones opened with "(".
	depth, parentheses int
	condition          bool
	captures           int
}

func parse(script string) []Command {
	p := parser{rest: script}
	p.run()
	return p.commands
}

func (p *parser) run() {
	for p.skipBlanks(); p.rest != ""; p.skipBlanks() {
		switch {
		case p.take("#"):
			p.rest = p.rest[len(p.rest)-len(strings.TrimLeftFunc(p.rest, func(r rune) bool { return r != '\n' })):]
		case p.take("&&"):
			p.end(And)
		case p.take("||"):
			p.end(Or)
		case p.take("|&"), p.take("|"):
			p.end(Pipe)
		case p.take("\n"), p.take(";"):
			p.end(Sequence)
		case p.redirection():
		case p.take("&"):
			p.current.Background = true
			p.end(Sequence)
		case p.take("("):
			p.end(Sequence)
			p.depth, p.parentheses = p.depth+1, p.parentheses+1
		case p.take(")"):
			p.end(Sequence)
			if p.parentheses > 0 { // else it ends a pattern of a case
				p.depth, p.parentheses = p.depth-1, p.parentheses-1
			}
		default:
			p.add(p.word())
		}
	}
	p.end(Sequence)
}

func (p *parser) take(prefix string) (taken bool) {
	p.rest, taken = strings.CutPrefix(p.rest, prefix)
	return taken
}

func (p *parser) skipBlanks() {
	for again := true; again; again = p.take("\\\n") {
		p.rest = strings.TrimLeft(p.rest, " \t\r")
	}
}

// end completes the current command. A line break after an operator leaves the operator standing.
func (p *parser) end(next Operator) {
	c := p.current.unwrapped()
	if len(c.Words)+len(c.Files) == 0 {
		if next != Sequence {
			p.current.After = next
		}
		return
	}
	c.Nested, c.Condition, c.Captured = p.depth > 0, p.condition, p.captures > 0
	p.commands, p.current = append(p.commands, c), Command{After: next}
}

func (p *parser) add(word string) {
	if len(p.current.Words) > 0 {
		p.current.Words = append(p.current.Words, word)
		return
	}
	switch word {
	case "if", "while", "until":
		p.depth, p.condition = p.depth+1, true
	case "for", "case":
		p.depth++
		p.current.Words = []string{word}
	case "{":
		p.depth++
	case "elif":
		p.condition = true
	case "then", "do", "else":
		p.condition = false
	case "fi", "done", "esac", "}":
		p.depth = max(p.depth-1, 0)
	case "!":
		p.current.Negated = true
	default:
		p.current.Words = []string{word}
	}
}

func (p *parser) redirection() bool {
	operator := p.rest
	if strings.IndexByte("0123456789&", operator[0]) >= 0 {
		operator = operator[1:]
	}
	target := strings.TrimLeft(operator, "<>")
	if target == operator {
		return false
	}
	if operator[:len(operator)-len(target)] == "<<" {
		// A here-document is not read. What follows it may do anything, as an unknown command may.
		p.current.Words, p.rest = append(p.current.Words, "<<"), ""
		p.end(Sequence)
		p.current.Words = []string{"exit", "$?"}
		return true
	}
	p.rest = target
	duplicates := p.take("&")
	p.skipBlanks()
	if file := p.word(); !duplicates {
		p.current.Files = append(p.current.Files, file)
	}
	return true
}

// word reads up to the next blank or operator that is not quoted.
func (p *parser) word() string {
	var word strings.Builder
	for quoted := false; p.rest != ""; {
		next := p.rest[0]
		switch {
		case !quoted && strings.IndexByte(" \t\r\n;&|<>()", next) >= 0:
			return word.String()
		case p.take(`"`):
			quoted = !quoted
		case !quoted && p.take("'"):
			var literal string
			literal, p.rest, _ = strings.Cut(p.rest, "'")
			word.WriteString(literal)
		case p.take("\\\n"):
		case p.take("$("):
			word.WriteString(p.capture(closingParenthesis(p.rest)))
		case p.take("`"):
			word.WriteString(p.capture(strings.IndexByte(p.rest, '`')))
		case next == '\\' && len(p.rest) > 1 && (!quoted || strings.IndexByte("\"$`\\", p.rest[1]) >= 0):
			word.WriteByte(p.rest[1])
			p.rest = p.rest[2:]
		default:
			word.WriteByte(next)
			p.rest = p.rest[1:]
		}
	}
	return word.String()
}

// capture reads a command substitution of the given length, and gives it back as $(…).
func (p *parser) capture(length int) string {
	if length < 0 {
		length = len(p.rest)
	}
	inner := p.rest[:length]
	p.rest = p.rest[min(length+1, len(p.rest)):]
	if p.captures < maxCaptures {
		nested := parser{rest: inner, captures: p.captures + 1}
		nested.run()
		p.commands = append(p.commands, nested.commands...)
	}
	return "$(" + inner + ")"
}

func closingParenthesis(text string) int {
	open := 1
	for i := range len(text) {
		switch text[i] {
		case '(':
			open++
		case ')':
			if open--; open == 0 {
				return i
			}
		}
	}
	return -1
}
