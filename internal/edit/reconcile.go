package edit

import (
	"cmp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// reconciler finds the splices that make one document's text say what its tree does. It goes in the
// order written, so on reaching an alias it knows what the anchor has come to mean.
type reconciler struct {
	*text
	printer     printer
	root        *yaml.Node
	keepAliases bool
	// anchors has the new meaning of each anchor that stays in the text.
	anchors map[*yaml.Node]*Node

	splices     []splice
	firstChange *yaml.Node
	refusedAt   *yaml.Node
	refusal     string
}

// plan is what becomes of a collection's entries.
type plan struct {
	dropped []bool
	// added has the new entries that go before each written one, and then those that go last.
	added   [][]field
	changed bool
}

func newPlan(entries int) *plan {
	return &plan{dropped: make([]bool, entries), added: make([][]field, entries+1)}
}

func (p *plan) drop(i int) { p.dropped[i], p.changed = true, true }

func (p *plan) add(before int, f field) {
	p.added[before], p.changed = append(p.added[before], f), true
}

func newReconciler(f *File, root *yaml.Node, blockScalars bool) *reconciler {
	return &reconciler{
		text: f.text, root: root, keepAliases: f.KeepAliases, anchors: map[*yaml.Node]*Node{},
		printer: printerFor(f.text, root, blockScalars),
	}
}

func (r *reconciler) refuse(at *yaml.Node, message string) {
	if r.refusedAt == nil {
		r.refusedAt, r.refusal = at, message
	}
}

func (r *reconciler) document(want *Node) {
	if !r.update(r.root, want, false) {
		start, end := r.start(r.root), r.end(r.root)
		r.splice(r.root, start, end, lines("", r.comments(start, end, entry{value: r.root}))+r.printer.inline(want, true))
	}
}

// value brings a written node in line, or reports that its entry has to be written anew.
func (r *reconciler) value(w *yaml.Node, want *Node, inFlow bool) bool {
	return r.update(w, want, inFlow) || r.replaceInline(w, want, inFlow)
}

// update changes a node from within. If it cannot, it has changed nothing.
func (r *reconciler) update(w *yaml.Node, want *Node, inFlow bool) bool {
	switch {
	case w.Kind == yaml.AliasNode:
		same := want.Equal(r.anchors[w.Alias])
		if !same && r.keepAliases {
			r.refuse(w, "the alias *"+w.Value+" shares this with another place, which should not change with it")
		}
		return same
	case w.Kind != want.kind:
		return false
	case w.Kind == yaml.ScalarNode, len(w.Content) == 0, want.isEmpty(), inFlow && !r.isBracketed(w):
		_, same := r.untouched(nil, w, func(now []field) bool { return want.Equal(now[0].value) })
		return same
	case w.Kind == yaml.MappingNode:
		r.rewrite(w, r.planMapping(w, want))
	default:
		r.rewrite(w, r.planList(w, want))
	}
	if w.Anchor != "" {
		r.anchors[w] = want
	}
	return true
}

// untouched works out what an entry means if its text stays, and whether that will do.
func (r *reconciler) untouched(key, value *yaml.Node, willDo func([]field) bool) ([]field, bool) {
	e := expander{anchors: r.anchors}
	var now []field
	if key == nil {
		now = []field{{value: e.expand(value)}}
	} else {
		now = e.entry(key, value)
	}
	if e.failedAt != nil || !willDo(now) {
		r.forget(key)
		r.forget(value)
		return nil, false
	}
	return now, true
}

// forget drops the anchors of a node that leaves the text.
func (r *reconciler) forget(w *yaml.Node) {
	if w != nil {
		delete(r.anchors, w)
		for _, child := range w.Content {
			r.forget(child)
		}
	}
}

func (r *reconciler) planMapping(w *yaml.Node, want *Node) *plan {
	p, wanted := newPlan(len(w.Content)/2), want.byKey()
	// successors finds the field that a written key has become, under any name.
	successors := map[*yaml.Node]field{}
	winners := map[string]*yaml.Node{}
	for _, f := range want.fields {
		successors[f.key.written] = f
	}
	for pair := range slices.Chunk(w.Content, 2) {
		if winners[pair[0].Value] = pair[0]; isMergeKey(pair[0]) {
			clear(winners) // it may override any of them
		}
	}
	// have is what the text says so far, and places has the entry that says it.
	have, places := map[string]*Node{}, map[string]int{}
	for i := range p.dropped {
		key, value := w.Content[2*i], w.Content[2*i+1]
		f, wins := successors[key]
		if !wins && winners[key.Value] == key && wanted[key.Value] != nil {
			f, wins = field{String(key.Value), wanted[key.Value]}, true
		}
		var now []field
		if wins && key.Kind == yaml.ScalarNode {
			now = r.updateField(p, i, key, value, f, r.isFlow(w))
		} else {
			now = r.keepField(p, i, key, value, wanted)
		}
		for _, f := range now {
			have[f.key.text], places[f.key.text] = f.value, i
		}
	}
	next := 0
	for _, f := range want.fields {
		switch now := have[f.key.text]; {
		case now == nil:
			p.add(next, f)
		case now == f.value || now.Equal(f.value):
			next = places[f.key.text] + 1
		default:
			p.add(len(p.dropped), f) // overrides a merged field
		}
	}
	return p
}

func (r *reconciler) updateField(p *plan, i int, key, value *yaml.Node, f field, inFlow bool) []field {
	if !r.value(value, f.value, inFlow) {
		p.drop(i)
		p.add(i, f)
	} else if key.Value != f.key.text {
		r.splice(key, r.start(key), r.end(key), r.printer.key(f.key))
	} else if key.Anchor != "" {
		r.anchors[key] = f.key
	}
	return []field{f}
}

// keepField leaves a merge key, or a key that another overrides, as long as it brings in nothing unwanted.
func (r *reconciler) keepField(p *plan, i int, key, value *yaml.Node, wanted map[string]*Node) []field {
	now, ok := r.untouched(key, value, func(now []field) bool {
		return !slices.ContainsFunc(now, func(f field) bool { return wanted[f.key.text] == nil })
	})
	if !ok {
		p.drop(i)
		if r.keepAliases && isMergeKey(key) {
			r.refuse(key, "this << merges in a field that should not be here")
		}
	}
	return now
}

// planList pairs the items that came from the text with their places, and the others with the
// places that are left between those.
func (r *reconciler) planList(w *yaml.Node, want *Node) *plan {
	p, places := newPlan(len(w.Content)), make(map[*yaml.Node]int, len(w.Content))
	for i, item := range w.Content {
		places[item] = i
	}
	next := 0
	var others []*Node
	settle := func(limit int) {
		for ; next < limit; next++ {
			if len(others) == 0 {
				p.drop(next)
				continue
			}
			if !r.value(w.Content[next], others[0], r.isFlow(w)) {
				p.drop(next)
				p.add(next, field{value: others[0]})
			}
			others = others[1:]
		}
		for _, item := range others {
			p.add(limit, field{value: item})
		}
		others = nil
	}
	for _, item := range want.items {
		if place, ok := places[item.written]; ok && place >= next {
			settle(place)
			others = []*Node{item}
			settle(place + 1)
		} else {
			others = append(others, item)
		}
	}
	settle(len(w.Content))
	return p
}

// replaceInline puts a new value in the place of an old one, where that takes no new layout.
func (r *reconciler) replaceInline(w *yaml.Node, want *Node, inFlow bool) bool {
	if r.isBlank(w) || isBlockScalar(w) || isCollection(w) && !r.isFlow(w) {
		return false
	}
	start, end := r.start(w), r.end(w)
	p := r.printer
	if !p.fitsOneLine(want) && (!inFlow || p.quoted) || len(r.comments(start, end, entry{value: w})) > 0 {
		return false
	}
	if w.Kind == yaml.ScalarNode && want.kind == yaml.ScalarNode {
		if quotes := w.Style & (yaml.SingleQuotedStyle | yaml.DoubleQuotedStyle); want.style == 0 && want.isString() {
			want = &Node{kind: yaml.ScalarNode, text: want.text, style: quotes}
		}
		if w.Anchor != "" && w.Style&yaml.TaggedStyle == 0 {
			start, r.anchors[w] = r.body(w), want
		}
	}
	r.splice(w, start, end, p.inline(want, inFlow))
	return true
}

func (r *reconciler) splice(at *yaml.Node, start, end int, text string) {
	r.firstChange = cmp.Or(r.firstChange, at)
	r.splices = append(r.splices, splice{start, end, strings.ReplaceAll(text, "\n", r.newline(at))})
}
