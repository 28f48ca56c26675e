package lint

// ShellSyntax says what comes of the first thing in a command that only a shell would understand, if there is one.
func ShellSyntax(command []string) string {
	consequence, _ := strandedSyntax(command)
	return consequence
}
