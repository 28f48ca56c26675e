package lint

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/probe-agent/probe-agent/internal/safetext"
)

func isShell(program string) bool {
	return slices.Contains([]string{"sh", "bash", "ash", "dash", "ksh", "zsh"}, path.Base(program))
}

// shellScript finds the script in a command such as sh -c SCRIPT or bash -o pipefail -ec SCRIPT.
func shellScript(command []string) (string, bool) {
	if len(command) == 0 || !isShell(command[0]) {
		return "", false
	}
	inline := false
	for i, word := range command[1:] {
		previous := command[i]
		switch {
		case strings.HasPrefix(word, "--"):
		case strings.HasPrefix(word, "-"):
			inline = inline || strings.Contains(word, "c")
		case !strings.HasPrefix(previous, "-") || !strings.HasSuffix(previous, "o"):
			return word, inline
		}
	}
	return "", false
}

// simpleCommands splits a script roughly into commands and words. It knows nothing of quotes.
func simpleCommands(script string) [][]string {
	var commands [][]string
	for line := range strings.Lines(strings.NewReplacer("&&", "\n", "||", "\n", ";", "\n", " & ", " &\n").Replace(script)) {
		if words := strings.Fields(line); len(words) > 0 && !strings.HasPrefix(words[0], "#") {
			commands = append(commands, words)
		}
	}
	return commands
}

// handsOverSignals reports whether a script makes way for the app, or passes signals on itself.
func handsOverSignals(script string) bool {
	for _, words := range simpleCommands(script) {
		for i, word := range words[:len(words)-1] {
			// An exec with only a redirection replaces nothing.
			redirects := strings.ContainsAny(words[i+1], "<>")
			if word = strings.TrimLeft(word, `"'({`); word == "trap" || word == "exec" && !redirects {
				return true
			}
		}
	}
	return false
}

func shellSyntaxWithoutShell(s subject) []remark {
	var remarks []remark
	for _, a := range s.actions() {
		if a.Exec == nil || len(a.Exec.Command) == 0 { // a template can stand for the whole command
			continue
		}
		if consequence, mend := strandedSyntax(a.Exec.Command); consequence != "" {
			remarks = append(remarks, s.at(a.field+".command", a.title+" runs without a shell, so "+consequence, mend)...)
		}
	}
	return remarks
}

// strandedSyntax describes the first thing in a command that only a shell would understand.
func strandedSyntax(command []string) (consequence, mend string) {
	const wrap = `write the command as [sh, -c, "…"]`
	if strings.Contains(strings.TrimSpace(command[0]), " ") {
		return fmt.Sprintf("all of %s is taken as the name of one program", excerpt(command[0])), "make each word an item of the list, or " + wrap
	}
	// A shell may come late, as in timeout 5 sh -c.
	if slices.ContainsFunc(command, isShell) {
		return "", ""
	}
	for _, word := range command[1:] {
		if name := shellVariable(word); name != "" {
			return fmt.Sprintf("the variable in %s is not expanded", excerpt(word)), fmt.Sprintf("write $(%s), or %s", shorten(name), wrap)
		}
		if isOperator(word) && !takesOperators(command[0]) {
			return fmt.Sprintf("%s reaches %s as a plain argument", excerpt(word), excerpt(command[0])), wrap
		}
	}
	return "", ""
}

func isOperator(word string) bool {
	if slices.Contains([]string{"|", "||", "&&", "&", ";", "<", ">", ">>", "2>", "2>&1"}, word) {
		return true
	}
	target, redirects := strings.CutPrefix(strings.TrimLeft(word, "12&"), ">")
	piped := strings.HasPrefix(word, "| ") || strings.HasPrefix(word, "|| ") || strings.HasPrefix(word, "&& ")
	return piped || redirects && strings.HasPrefix(strings.TrimLeft(target, "> "), "/")
}

// takesOperators names the programs to which such words are ordinary arguments.
func takesOperators(program string) bool {
	return slices.Contains([]string{"find", "expr"}, path.Base(program))
}

// shellVariable finds the NAME of a $NAME or ${NAME}. A word with spaces is passed over, since it is
// probably a program in some other language.
func shellVariable(word string) string {
	const capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	_, rest, found := strings.Cut(strings.ReplaceAll(word, "$$", ""), "$")
	if !found || strings.ContainsAny(word, " \n") {
		return ""
	}
	rest = strings.TrimPrefix(rest, "{")
	name := rest[:len(rest)-len(strings.TrimLeft(rest, capitals+"_0123456789"))]
	if len(name) < 3 || !strings.Contains(capitals, name[:1]) {
		return ""
	}
	return name
}

func shorten(text string) string { return safetext.Shorten(text, 60) }

// excerpt quotes a piece of the manifest.
func excerpt(text string) string { return strconv.Quote(shorten(text)) }
