package celproof

import (
	"maps"
	"slices"
)

// loopVariables returns the names that a macro binds, or nil if the call is none.
func (c call) loopVariables() []string {
	count := 0
	switch c.name {
	case "all", "exists", "exists_one", "existsOne":
		count = len(c.args) - 2
	case "filter", "map", "sortBy", "optMap", "optFlatMap":
		count = 1
	case "transformList", "transformMap", "transformMapEntry":
		count = 2
	}
	if count < 1 || count > 2 || len(c.args) < count+2 {
		return nil
	}
	var names []string
	for _, e := range c.args[1 : 1+count] {
		names = append(names, e.AsIdent())
	}
	return names
}

func (c call) quantifies() bool {
	return slices.Contains([]string{"all", "exists", "exists_one", "existsOne"}, c.name) && c.loopVariables() != nil
}

// A loop is any one round of a comprehension.
type loop struct {
	container, position *node
	// passes says that no filter on the way has dropped the position.
	passes *node
	// values are those of the loop's variables.
	values []result
}

// iterate opens a loop with one or two variables over a list or a map.
func (t *translator) iterate(over *node, variables int) loop {
	l := loop{container: over, position: t.fresh(opVariable), passes: t.yes}
	var terms []*node
	switch {
	case over.op == opView && variables == 1:
		l.container, l.passes = over.args[0], t.open(over, 2, l.position)
		item := t.open(over, 3, l.position)
		l.values = []result{{term: item, ok: t.readable(item)}}
		return l
	case over.value != nil && over.kind == mapping:
		terms = []*node{t.make(opKey, "", over, l.position), t.element(over, l.position)}[:variables]
	case over.value != nil && over.kind == list:
		terms = []*node{l.position, t.element(over, l.position)}[2-variables:]
	default:
		l.container = t.whole(over)
		for _, name := range [][]string{1: {"each"}, 2: {"each key", "each value"}}[variables] {
			term := t.make(opCall, name, l.container, l.position)
			l.values = append(l.values, result{term: term, ok: t.make(opTest, "readable", term)})
		}
		return l
	}
	for _, term := range terms {
		term = t.read(term)
		l.values = append(l.values, result{term: term, ok: t.readable(term)})
	}
	return l
}

// iterable says that a comprehension can range over the term.
func (t *translator) iterable(over *node) *node {
	if over.kind == list || over.kind == mapping {
		return t.yes
	}
	return t.make(opTest, "iterable", t.whole(over))
}

// with binds names until the returned function is called.
func (t *translator) with(names []string, values []result) (restore func()) {
	outer := t.variables
	t.variables = maps.Clone(outer)
	for i, name := range names {
		t.variables[name] = values[i]
		// The API server takes any use of the name oldSelf for a transition rule,
		// and optional.of is a function whatever the variables are.
		t.unsupported = t.unsupported || name == "" || name == "oldSelf" || name == "optional"
	}
	return func() { t.variables = outer }
}

func (t *translator) quantifier(c call) truth {
	over := t.eval(c.args[0])
	verdict := t.quantify(c, t.reify(over))
	return truth{t.and(over.ok, verdict.yes), t.and(over.ok, verdict.no)}
}

func (t *translator) quantify(c call, over *node) truth {
	names := c.loopVariables()
	body := func(values ...result) truth {
		defer t.with(names, values)()
		if c.name == "exists" {
			return t.test(c.args[len(c.args)-1]).negated()
		}
		return t.test(c.args[len(c.args)-1])
	}
	verdict := truth{t.yes, t.no}
	switch counts := c.name != "all" && c.name != "exists"; {
	case over.op == opIf && !t.spent():
		a, b := t.quantify(c, over.args[1]), t.quantify(c, over.args[2])
		return truth{t.either(over.args[0], a.yes, b.yes), t.either(over.args[0], a.no, b.no)}
	case over.op == opList && len(names) == 1 && counts:
		passed, ok := t.sublist(over, func(item result) truth { return body(item) })
		return t.provided(ok, t.equal(t.size(passed), t.number(1)))
	case over.op == opList && len(names) == 1:
		for _, item := range over.args {
			verdict = t.conjunction(verdict, body(result{term: item, ok: t.yes}))
		}
	case counts:
		l := t.iterate(over, len(names))
		view, ok := t.filter(l, body(l.values...), l.position)
		return t.provided(t.and(t.iterable(over), ok), t.equal(t.size(view), t.number(1)))
	default:
		l := t.iterate(over, len(names))
		each := body(l.values...)
		verdict.yes = t.and(t.iterable(over), t.all(l.container, l.position, t.implies(l.passes, each.yes)))
		verdict.no = t.and(t.iterable(over), t.some(l.container, l.position, t.and(l.passes, each.no)))
	}
	if c.name == "exists" {
		return verdict.negated()
	}
	return verdict
}

// filter returns the items of the rounds that pass. Unlike all and exists, it fails if any round does.
func (t *translator) filter(l loop, keep truth, item *node) (view, ok *node) {
	return t.bind(opView, l.container, l.position, t.and(l.passes, keep.yes), item),
		t.all(l.container, l.position, t.implies(l.passes, t.defined(keep)))
}

// sublist is filter for a list that is written out.
func (t *translator) sublist(items *node, keep func(result) truth) (passed, ok *node) {
	var pairs, oks []*node
	for _, item := range items.args {
		verdict := keep(result{term: item, ok: t.yes})
		pairs = append(pairs, verdict.yes, item)
		oks = append(oks, t.defined(verdict))
	}
	return t.make(opSublist, "", pairs...), t.and(oks...)
}

// comprehension translates the macros that do not yield a boolean.
func (t *translator) comprehension(c call) result {
	over := t.eval(c.args[0])
	if !c.is("filter", 3) && !c.is("map", 3) && !c.is("map", 4) {
		return t.unknownMacro(c, over)
	}
	if items := t.reify(over); c.name == "filter" && items.op == opList {
		passed, ok := t.sublist(items, func(item result) truth {
			defer t.with(c.loopVariables(), []result{item})()
			return t.test(c.args[2])
		})
		return result{term: passed, ok: t.and(over.ok, ok)}
	}
	l := t.iterate(t.reify(over), 1)
	defer t.with(c.loopVariables(), l.values)()
	keep, item := truth{t.yes, t.no}, l.values[0]
	if !c.is("map", 3) {
		keep = t.test(c.args[2])
	}
	if c.name == "map" {
		item = t.eval(c.args[len(c.args)-1])
	}
	view, ok := t.filter(l, keep, t.reify(item))
	itemsOK := t.all(l.container, l.position, t.implies(t.and(l.passes, keep.yes), item.ok))
	return result{term: view, ok: t.and(over.ok, t.iterable(t.reify(over)), ok, itemsOK)}
}

// unknownMacro treats a macro as an unknown function of its target and its bodies.
func (t *translator) unknownMacro(c call, over result) result {
	names, round := c.loopVariables(), t.fresh(opVariable)
	values := make([]result, len(names))
	for i := range names {
		term := t.make(opCall, "argument", round, t.number(i))
		values[i] = result{term: term, ok: t.make(opTest, "readable", term)}
	}
	defer t.with(names, values)()
	args := []*node{t.reify(over)}
	for _, e := range c.args[1+len(names):] {
		args = append(args, t.bind(opLambda, t.yes, round, t.outcome(t.eval(e))))
	}
	return t.opaque(c.name, over.ok, args...)
}
