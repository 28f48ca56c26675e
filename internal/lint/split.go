package lint

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/probe-agent/probe-agent/internal/lint/shell"
)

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
	case len(words) > 1 && shell.IsShell(words[0]) && words[len(words)-1] == "-c":
		return "the shell gets no script after -c", "add the script as one item"
	case shell.IsName(strings.Split(words[0], "=")[0]) && strings.Contains(words[0], "="):
		return "the first word sets a variable only in a shell, and is taken as the program", "put env before it"
	case isBuiltIn(words[0]) && words[0] != "kill":
		return fmt.Sprintf("%s is a command of the shell, and no program", excerpt(words[0])), "use sh -c"
	case isOtherShell(words[0]):
		return "", ""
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
		case strings.Contains(word, "| grep ") && !strings.HasPrefix(words[i], "-"), i == 0 && shell.IsName(option) && strings.HasPrefix(value, "-") && path.Base(words[0]) != "grep":
			return fmt.Sprintf("argument %d holds several words, and reaches %s as one", i+1, excerpt(words[0])), "make each an item of the list, or use sh -c"
		case isShellPattern(word) && slices.Contains([]string{"test", "[", "cat", "ls", "stat", "rm"}, path.Base(words[0])):
			return fmt.Sprintf("no shell turns %s into the name of a file", excerpt(word)), "use sh -c"
		case isQuoted(word) && !slices.Contains([]string{"-e", "--eval", "-c"}, words[i]) && !containsAny(path.Base(words[0]), "grep", "jq"):
			return fmt.Sprintf("no shell removes the quotes around argument %d, so they reach %s", i+1, excerpt(words[0])), "drop the inner quotes"
		}
	}
	return "", ""
}

func isQuoted(word string) bool {
	return len(word) > 2 && (word[0] == '"' || word[0] == '\'') && strings.IndexByte(word[1:], word[0]) == len(word)-2
}
