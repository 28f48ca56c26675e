package manifest

import (
	"os"
	"strings"
	"testing"
)

// Each case of the file is a title, an input, and its exact error on the lines that begin with "> ".
func TestRefusals(t *testing.T) {
	data, err := os.ReadFile("testdata/refusals.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range strings.Split(string(data), "== ")[1:] {
		title, body, _ := strings.Cut(c, "\n")
		input, want, _ := strings.Cut(body, "\n> ")
		t.Run(title, func(t *testing.T) {
			equal(t, refusal(t, input), strings.ReplaceAll(strings.TrimSpace(want), "\n> ", "\n"))
		})
	}
}

func TestErrorsOfAllSourcesComeTogether(t *testing.T) {
	_, err := Load([]Source{{"b", []byte("args: 1")}, {"a", []byte("args: 2")}}, Options{})
	equal(t, err.Error(), "b:1:1: args: is 1; must be a list\na:1:1: args: is 2; must be a list")
}

func TestRefusesTextThatIsNotUnicode(t *testing.T) {
	if got := refusal(t, "# caf\xe9\nargs: []"); !strings.HasSuffix(got, "save the file as UTF-8") {
		t.Errorf("got %s", got)
	}
}

func TestMessagesHideConfidentialValues(t *testing.T) {
	const secret = "73910462"
	headers := func(list string) string { return "livenessProbe: {httpGet: {port: 1, httpHeaders: " + list + "}}" }
	const user = "envFrom: [{secretRef: {name: s}}]\n---\nkind: Secret\nmetadata: {name: s}\n"
	for _, input := range []string{
		headers("[{name: A, value: " + secret + "}]"),
		headers("[{name: 'A: " + secret + "'}]"),
		headers("['A: " + secret + "']"),
		headers("'A: " + secret + "'"),
		headers("[{name: A, value: *" + secret + "}]"),
		headers("[{name: A, value: !!bool " + secret + "}]"),
		"env: [{name: A, value: " + secret + "}]",
		"env: [A=" + secret + "]",
		user + "data: {a: '" + secret + "!'}",
		user + "stringData: {a: " + secret + "}",
		user + "stringData: a" + secret,
	} {
		if got := refusal(t, input); strings.Contains(got, secret) {
			t.Errorf("%s\ngave %s", input, got)
		}
	}
}
