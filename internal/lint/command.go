package lint

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/probe-agent/probe-agent/internal/lint/shell"
	"github.com/probe-agent/probe-agent/internal/spec"
)

// command is an exec's words, and nil for other actions or where a template stands for them.
func command(a spec.Action) []string {
	if a.Exec == nil || len(a.Exec.Command) == 0 {
		return nil
	}
	return a.Exec.Command
}

// intendedScript reads an exec as its author meant it: with a shell, if it needs one and has none.
// So what is wrong with the script shows before the shell is added, not after.
func intendedScript(a spec.Action) shell.Script {
	words := command(a)
	if words == nil {
		return shell.Script{}
	}
	if strandedSyntax(words, nil) != "" {
		words = withShell(words, nil)
	}
	return shell.Read(words)
}

func shellSyntaxWithoutShell(s subject) (remarks []remark) {
	for _, a := range s.actions() {
		words := command(a.Action)
		if words == nil {
			continue
		}
		consequence := strandedSyntax(words, s.pod.Parameters)
		if consequence == "" {
			continue
		}
		mended := withShell(words, s.isVariable)
		mend := `write the command as [sh, -c, "…"]`
		if !shell.IsShell(mended[0]) {
			mend = "make each word an item of the list"
		}
		remarks = append(remarks, s.fixAt(a.field+".command", a.title+" runs without a shell, so "+consequence, mend, setCommand(a.field, mended))...)
	}
	return remarks
}

func (s subject) isVariable(name string) bool {
	_, declared := s.envSources[name]
	return declared
}

// strandedSyntax describes the first thing in a command that only a shell would understand.
// Parameters are variables that are filled in before the manifest is applied.
func strandedSyntax(words, parameters []string) string {
	switch {
	case isCommandLine(words[0]):
		return fmt.Sprintf("all of %s is taken as the name of one program", excerpt(words[0]))
	case slices.ContainsFunc(words, shell.IsShell), isHealthcheckForm(words[0]): // a shell may come late, as in timeout 5 sh -c
		return ""
	}
	for _, word := range words[1:] {
		if name := shellVariable(word); name != "" && !slices.Contains(parameters, name) {
			return fmt.Sprintf("the variable in %s is not expanded", excerpt(word))
		}
		if isOperator(word) && !takesOperators(words[0]) {
			return fmt.Sprintf("%s reaches %s as a plain argument", excerpt(word), excerpt(words[0]))
		}
	}
	return ""
}

func isCommandLine(program string) bool {
	return strings.Contains(strings.TrimSpace(program), " ") && !strings.Contains(program, "{{")
}

func isOperator(word string) bool {
	if slices.Contains([]string{"|", "||", "&&", "&", ";", "<", ">", ">>", "2>", "&>", "2>&1", ">&2"}, word) {
		return true
	}
	target, redirects := strings.CutPrefix(strings.TrimLeft(word, "12&"), ">")
	piped := strings.HasPrefix(word, "| ") || strings.HasPrefix(word, "|| ") || strings.HasPrefix(word, "&& ")
	return piped || redirects && strings.HasPrefix(strings.TrimLeft(target, "> "), "/")
}

// takesOperators names the programs to which such words are ordinary arguments.
func takesOperators(program string) bool {
	return slices.Contains([]string{"find", "expr", "test", "["}, path.Base(program))
}

// shellVariable finds the NAME of a $NAME or ${NAME}. A word with spaces is passed over, since it is
// probably a program in some other language, and so is $SYS/, which begins a topic in MQTT.
func shellVariable(word string) string {
	_, name, _ := shell.Variable(word)
	if len(name) < 3 || name != strings.ToUpper(name) || strings.ContainsAny(word, " \n") || strings.HasPrefix(word, "$SYS/") {
		return ""
	}
	return name
}

// withShell rewrites a command that has shell syntax so that it does what it seems to. One that only
// lacks its word breaks needs no shell, which the image may not have.
func withShell(words []string, isVariable func(string) bool) []string {
	const special = "|&;<>()$`\\\"'*?[]#~{}!=\n"
	first := strings.Fields(words[0])
	if call, inline := shell.Inline(append(slices.Clip(first), words[1:]...)); inline && len(words) == 2 && call.Script == words[1] {
		return append(first, words[1]) // ["sh -c", SCRIPT]
	}
	if split := slices.Concat(first, words[1:]); isCommandLine(words[0]) && !strings.ContainsAny(words[0], special) && strandedSyntax(split, nil) == "" {
		return split
	}
	script := make([]string, len(words))
	for i, word := range words {
		switch {
		case i == 0 && isCommandLine(word), isOperator(word) && !takesOperators(words[0]):
			script[i] = word
		case shellVariable(word) != "" || isVariable != nil && hasReference(word, isVariable):
			script[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "`", "\\`").Replace(word) + `"`
		case word == "" || strings.ContainsAny(word, strings.ReplaceAll(special, "=", "")+" \t"):
			script[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		default:
			script[i] = word
		}
		// The shell has the variable too, and takes its value as one word whatever is in it.
		if isVariable != nil && strings.HasPrefix(script[i], `"`) {
			script[i] = spec.ExpandFunc(strings.ReplaceAll(script[i], "$$", "$$$$"), func(name string) (string, bool) { return "${" + name + "}", isVariable(name) })
		}
	}
	return []string{"sh", "-c", strings.Join(script, " ")}
}

func hasReference(word string, isVariable func(string) bool) bool {
	return slices.ContainsFunc(references(word), isVariable)
}

// references lists the names of the $(NAME)s in a text.
func references(text string) (names []string) {
	if !strings.Contains(text, "$(") {
		return nil
	}
	spec.ExpandFunc(text, func(name string) (string, bool) {
		if shell.IsName(name) {
			names = append(names, name)
		}
		return "", true
	})
	return names
}

func execSplitWrongly(s subject) (remarks []remark) {
	for _, a := range s.actions() {
		if words := command(a.Action); words != nil && strandedSyntax(words, nil) == "" {
			if consequence, mend := wrongSplit(words); consequence != "" {
				remarks = append(remarks, s.at(a.field+".command", "in "+a.title+", "+consequence, mend)...)
			}
		}
	}
	return remarks
}

func isHealthcheckForm(program string) bool { return program == "CMD" || program == "CMD-SHELL" }

func wrongSplit(words []string) (consequence, mend string) {
	switch call, inline := shell.Inline(words); {
	case isHealthcheckForm(words[0]):
		return words[0] + " is Docker's marker, and is taken as the program", "drop CMD, or write sh, -c for CMD-SHELL"
	case inline && len(call.Parameters) > 0 && !containsAny(call.Script, "$0", "$1", "$@", "$*", "${0", "${1", "${@") && (len(call.Parameters) > 1 || !shell.IsShell(call.Parameters[0])):
		return fmt.Sprintf("the shell runs only %s, and ignores the words after it", excerpt(call.Script)), "join the script into the one item after -c"
	case inline && isQuoted(call.Script) && strings.Contains(call.Script, " ") && !strings.Contains(call.Script, "$"):
		return "the script is in quotes of its own, so the shell takes all of it as the name of one program", "drop the inner quotes"
	case inline:
		return "", ""
	case strings.Contains(strings.TrimSpace(call.Script), " "):
		return fmt.Sprintf("the shell has no -c, so it looks for a file named %s", excerpt(call.Script)), "put -c before the script"
	}
	return wrongArgument(words)
}

func wrongArgument(words []string) (consequence, mend string) {
	for i, word := range words[1:] {
		option, value, spaced := strings.Cut(word, " ")
		switch {
		case spaced && strings.HasPrefix(option, "-") && len(option) > 1 && !strings.Contains(option, "=") && value != "" && (option[1] == '-' || len(option) <= 6):
			return fmt.Sprintf("%s and its value reach %s as one word", excerpt(option), excerpt(words[0])), "make each an item of the list"
		case isQuoted(word) && !slices.Contains([]string{"-e", "--eval", "-c"}, words[i]) && !containsAny(path.Base(words[0]), "grep", "jq"):
			return fmt.Sprintf("no shell removes the quotes around argument %d, so they reach %s", i+1, excerpt(words[0])), "drop the inner quotes"
		}
	}
	return "", ""
}

func isQuoted(word string) bool {
	return len(word) > 2 && (word[0] == '"' || word[0] == '\'') && strings.IndexByte(word[1:], word[0]) == len(word)-2
}

// ShellSyntax describes the first thing in a command that only a shell would understand, or gives "".
func ShellSyntax(command []string) string { return strandedSyntax(command, nil) }
