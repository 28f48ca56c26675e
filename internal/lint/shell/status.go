package shell

import (
	"slices"
	"strings"
)

// AlwaysSucceeds finds the command that makes a script end with status 0, whatever the others do.
// Where it is in doubt it finds none.
func (s Script) AlwaysSucceeds() (Command, bool) {
	commands := slices.DeleteFunc(slices.Clone(s.Commands), func(c Command) bool { return c.Captured })
	if len(commands) == 0 || slices.ContainsFunc(commands, mayEndBadly) {
		return Command{}, false
	}
	lists := splitLists(commands)
	// Any branch of a closing compound command may be the last to run.
	deciding := len(lists) - 1
	for deciding > 0 && lists[deciding][0].Nested && lists[deciding-1][0].Nested {
		deciding--
	}
	if s.ErrExit {
		deciding = 0
	}
	for _, list := range lists[deciding:] {
		if !list[0].Condition && !s.listSucceeds(list) {
			return Command{}, false
		}
	}
	last := commands[len(commands)-1]
	return last, !last.Condition
}

// mayEndBadly reports whether a command can end the script there and then with another status than 0.
func mayEndBadly(c Command) bool {
	switch c.Program() {
	case "exit", "return":
		return !slices.Equal(c.Args(), []string{"0"})
	case "exec", "kill", "trap", "eval", "source", ".":
		return true
	}
	return c.Replaces && !cannotFail(c) || slices.ContainsFunc(c.Words, func(word string) bool { return strings.Contains(word, ":?") })
}

// splitLists groups the commands that &&, || and | join.
func splitLists(commands []Command) (lists [][]Command) {
	start := 0
	for i := range commands {
		if i+1 == len(commands) || commands[i+1].After == Sequence {
			lists, start = append(lists, commands[start:i+1]), i+1
		}
	}
	return lists
}

func (s Script) listSucceeds(list []Command) bool {
	if list[len(list)-1].Background {
		return true
	}
	succeeds := true
	for len(list) > 0 {
		length := 1
		for length < len(list) && list[length].After == Pipe {
			length++
		}
		pipeline := list[:length]
		passes := !pipeline[0].Negated && cannotFail(pipeline[length-1]) && (length == 1 || !s.PipeFail)
		if pipeline[0].After == Or {
			succeeds = succeeds || passes
		} else {
			succeeds = succeeds && passes
		}
		list = list[length:]
	}
	return succeeds
}

func cannotFail(c Command) bool {
	if c.UsesFile() {
		return false
	}
	switch c.Program() {
	case "true", ":", "echo", "printf", "exit", "set", "sleep":
		return true
	case "ls":
		return len(c.Args()) == 0 || slices.Equal(c.Args(), []string{"/"})
	case "cat", "tee", "wc", "head", "tail", "tr", "cut", "sort", "uniq":
		return c.After == Pipe
	case "awk":
		return c.After == Pipe && !strings.Contains(strings.Join(c.Args(), " "), "exit")
	}
	return false
}

// UsesFile reports whether the command is redirected from or to something that may not be there.
func (c Command) UsesFile() bool {
	return slices.ContainsFunc(c.Files, func(file string) bool {
		return !slices.Contains([]string{"/dev/null", "/dev/stdout", "/dev/stderr"}, file)
	})
}

// PipedInto lists the commands that follow the one at index i in its pipeline.
func (s Script) PipedInto(i int) []Command {
	const longest = 16 // so that asking for each command of a pipeline is not quadratic
	var rest []Command
	for _, c := range s.Commands[i+1 : min(i+longest, len(s.Commands))] {
		if c.Captured && !s.Commands[i].Captured {
			continue
		}
		if c.After != Pipe {
			break
		}
		rest = append(rest, c)
	}
	return rest
}
