package manifest

import (
	"fmt"
	"strings"
	"testing"
)

// outline writes a tree with its types and places. An absent value has no place that a message would use.
func outline(n *node) string {
	text := fmt.Sprintf("%s %q", n.kind, n.Value)
	if n.kind != typeNull || n.Value != "" {
		text += fmt.Sprintf(" %d:%d", n.Line, n.Column)
	}
	for _, child := range n.Content {
		text += " (" + outline(child) + ")"
	}
	return text
}

var commonDocuments = []string{
	"--- # Source\na: 1\nb:\n- c: [d, 'e''f', {g: \"h\\n\\u00e9\"}]   # i\n  j: ~\n-   - k\n    - -l\nm:\n  n:\n\n  o: http://p:80/q?r#s\n",
	"a: b\n  c\n\n  - d # e\nf: 'g  \n  h'\ni: \"j\\\n  \\ k\"\n",
	"a: |\n  b\n   c\n\n  \td\n\n# e\nf: >-\n  g\n  h\n\n  i\n    j\n  k\nl:\n- |-\n  m\n- :80\n",
	"{\n  \"a\": [1, 2.5, true, null],\n  \"é\":{\"b\": \"c\"}, d: yes,\n}",
	"é: ü\r\n\"b\": |\r\n  c\r\nd: [\r\n  e,\r\n  ]\r\n",
	"# nothing\n",
}

var uncommonDocuments = []string{
	"a: &b c", "a: !!str 1", "a: 1\na: 2", "<<: {a: 1}", "a: [b?c]", "a: [:b]", "a:\n-\tb", "a: b\n\t\n", `a: "\/"`, "a: b: c", "a: 'b'# c",
	"? a\n: b", "a: |2\n  b", "a", "a:\n  b: 1\n c: 2", "--- {a: 1}", "a: 1\n...\n", "a: [b", "a: \x01", "{a: 1} {b: 2}",
}

func TestWhatIsCommon(t *testing.T) {
	for want, documents := range map[bool][]string{true: commonDocuments, false: uncommonDocuments} {
		for _, text := range documents {
			if _, ok := parseCommon(section{Source: Source{"f", []byte(text)}}); ok != want {
				t.Errorf("%q: got %v", text, ok)
			}
		}
	}
}

func FuzzCommon(f *testing.F) {
	for _, text := range append(commonDocuments, uncommonDocuments...) {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		compareParsers(t, section{Source: Source{"f", []byte(text)}, linesBefore: 7})
	})
}

func compareParsers(t *testing.T, part section) {
	t.Helper()
	root, ok := parseCommon(part)
	if !ok {
		return
	}
	want := outline(&node{})
	for parsed, err := range yamlDocuments(part.Data) {
		if err != nil {
			t.Fatalf("the library refuses %q: %v", part.Data, err)
		}
		flat, _ := newDocument(&loader{}, part).flatten(parsed, 1)
		want = outline(flat)
	}
	if got := outline(root); got != want {
		t.Fatalf("%q:\ngot  %s\nwant %s", part.Data, got, want)
	}
	if problem, refused := kubectlRefusal(part); refused {
		t.Fatalf("kubectl refuses %q: %v", part.Data, problem)
	}
}

// Random bytes are seldom YAML. Lines of YAML in a random order, at random depths, often are.
func FuzzCommonLines(f *testing.F) {
	lines := strings.Split("a: 1|b:|c:|- d|-|- e: f|- - g|h|# i||j: ¦|k: >|l: >-|- ¦-|m: [|],|]|n,|{o: p,|}|q: 'r|s'|t: \"u|v\\|w\"|x: y #z|\tz|: a|- [b, c]|d: e ", "|")
	f.Add([]byte{1, 35, 35, 0})
	f.Add([]byte{11, 39, 9, 71, 39, 0})
	f.Fuzz(func(t *testing.T, choices []byte) {
		var text string
		for _, choice := range choices[:min(len(choices), 12)] {
			text += strings.Repeat(" ", int(choice>>5)%5) + strings.ReplaceAll(lines[int(choice&31)%len(lines)], "¦", "|") + "\n"
		}
		compareParsers(t, section{Source: Source{"f", []byte(text)}})
	})
}
