package celproof

import (
	"maps"
	"slices"
	"strconv"
)

// maxDepth bounds how often a proof reasons from what it has only derived: an
// old rule's rules, or the element whose existence another element implies.
const maxDepth = 2

// A claim is a formula that a branch takes to be true.
type claim struct {
	formula *node
	// depth is 0 for the parts of the goal, and one more for what they lead to.
	depth int
}

// A search is one attempt to close every branch of a tableau.
type search struct {
	// Terms and positions from claims of at least this depth are not followed up.
	depth int
	// splits is how many more cases the attempt may open.
	splits int
	// conflicts counts how often a disjunction has closed a branch. Those are split first.
	conflicts map[*node]int
}

// A branch is a set of claims, which is closed once they contradict each other.
type branch struct {
	theory
	*search
	pending, choices, universals []claim
	// positions are elements, as opAt terms, at which universal claims are tried.
	positions []claim
	assumed   map[*node]bool
	visited   map[*node]bool
	// tried counts, for each universal claim, the positions that it has met.
	tried map[*node]int
}

// refute reports whether the formula contradicts the old schema.
func (p *prover) refute(formula *node) bool {
	s := &search{depth: 1, conflicts: map[*node]int{}}
	for splits := 16; s.depth <= maxDepth && !p.spent(); {
		s.splits = splits
		root := &branch{
			theory:  theory{prover: p, leaders: map[*node]*node{}, narrowed: map[*node]domain{}},
			search:  s,
			assumed: map[*node]bool{}, visited: map[*node]bool{}, tried: map[*node]int{},
		}
		root.introduce(claim{formula, 0})
		switch {
		case root.closes():
			return true
		case s.splits < 0:
			splits *= 4 // Starting again, it splits first on what has proved to matter.
		default:
			s.depth++
		}
	}
	return false
}

func (b *branch) closes() bool {
	if !b.propagate() {
		return true
	}
	if len(b.choices) == 0 {
		return !b.stringsExist()
	}
	b.splits--
	if b.splits < 0 || b.spent() {
		return false
	}
	best := slices.MaxFunc(b.choices, func(x, y claim) int {
		if (x.depth == 0) != (y.depth == 0) && b.conflicts[x.formula] == b.conflicts[y.formula] {
			return y.depth - x.depth
		}
		return b.conflicts[x.formula] - b.conflicts[y.formula]
	})
	for _, option := range b.options(best.formula) {
		if !b.fork(claim{option, best.depth}).closes() {
			return false
		}
	}
	b.conflicts[best.formula]++
	return true
}

func (b *branch) fork(c claim) *branch {
	b.spend((len(b.assumed) + len(b.visited)) / 4)
	return &branch{
		theory: b.clone(), search: b.search,
		pending: []claim{c}, choices: slices.Clone(b.choices), universals: slices.Clip(b.universals), positions: slices.Clip(b.positions),
		assumed: maps.Clone(b.assumed), visited: maps.Clone(b.visited), tried: maps.Clone(b.tried),
	}
}

// propagate draws each conclusion that needs no cases, and reports whether the branch is still open.
func (b *branch) propagate() bool {
	for len(b.pending) > 0 && !b.spent() {
		for ; len(b.pending) > 0 && !b.spent(); b.pending = b.pending[1:] {
			if !b.take(b.pending[0]) {
				return false
			}
		}
		if !b.consistent() || !b.simplify() {
			return false
		}
		if len(b.pending) == 0 {
			b.instantiate()
		}
	}
	return true
}

// take breaks up one claim, and reports whether it is possible.
func (b *branch) take(c claim) bool {
	atom, holds := atomOf(c.formula)
	if known, ok := b.assumed[atom]; ok {
		return known == holds
	}
	b.assumed[atom] = holds
	switch {
	case atom.op == opAnd && holds:
		for _, part := range atom.args {
			b.pending = append(b.pending, claim{part, c.depth})
		}
	case atom.op == opAnd:
		b.choices = append(b.choices, c)
	case atom.op == opAll && holds:
		b.universals = append(b.universals, c)
		b.notePosition(atom.args[0], b.number(0), max(c.depth, 1))
	case atom.op == opAll:
		witness := b.make(opPosition, strconv.Itoa(atom.id))
		b.notePosition(atom.args[0], witness, c.depth)
		b.introduce(claim{b.and(b.within(atom.args[0], witness), b.not(b.open(atom, 2, witness))), c.depth})
	case isComparison(atom):
		return b.assume(c.formula)
	}
	return true
}

// introduce adds a claim with terms that may be new, and the premises about them.
func (b *branch) introduce(c claim) {
	b.pending = append(b.pending, c)
	if c.depth < b.depth {
		b.visit(c.formula, c.depth)
	}
}

func (b *branch) visit(n *node, depth int) {
	b.spend(1)
	if b.visited[n] || b.spent() {
		return
	}
	b.visited[n] = true
	for _, arg := range n.args {
		b.visit(arg, depth)
	}
	if n.value == nil || len(n.free) > 0 {
		return
	}
	if n.op == opAt && n.args[0].kind == list {
		b.notePosition(n.args[0], n.args[1], depth)
	} else if n.op == opAt && n.args[1].op == opKey {
		b.notePosition(n.args[1].args[0], n.args[1].args[1], depth)
	}
	b.introduce(claim{b.premise(n), depth + 1})
}

func (b *branch) notePosition(container, position *node, depth int) {
	at := b.make(opList, "position", container, position)
	if depth < b.depth && !b.visited[at] {
		b.visited[at] = true
		b.positions = append(b.positions, claim{at, depth})
	}
}

// instantiate tries each universal claim at each position of its container.
func (b *branch) instantiate() {
	for _, u := range b.universals {
		untried := b.positions[b.tried[u.formula]:]
		b.tried[u.formula] = len(b.positions)
		b.spend(1 + len(untried))
		for _, at := range untried {
			if container, position := at.formula.args[0], at.formula.args[1]; container == u.formula.args[0] {
				instance := b.implies(b.within(container, position), b.open(u.formula, 2, position))
				b.introduce(claim{instance, max(u.depth, at.depth+1)})
			}
		}
	}
}

// simplify settles the disjunctions that are met, or have one option left, and
// reports whether each has any.
func (b *branch) simplify() bool {
	var open []claim
	for _, c := range b.choices {
		atom, _ := atomOf(c.formula)
		if slices.ContainsFunc(atom.args, b.isFalse) {
			continue
		}
		switch options := b.options(c.formula); len(options) {
		case 0:
			b.conflicts[c.formula]++
			return false
		case 1:
			b.pending = append(b.pending, claim{options[0], c.depth})
		default:
			open = append(open, c)
		}
	}
	b.choices = open
	return true
}

// options returns the parts of a disjunction that may still be true.
func (b *branch) options(disjunction *node) []*node {
	var options []*node
	for _, negated := range disjunction.args[0].args {
		if option := b.not(negated); !b.isFalse(option) {
			options = append(options, option)
		}
	}
	return options
}

// isFalse reports whether the branch plainly rules out a formula.
func (b *branch) isFalse(formula *node) bool {
	atom, holds := atomOf(formula)
	if known, ok := b.assumed[atom]; ok {
		return known != holds
	}
	b.spend(1)
	switch {
	case b.spent():
		return false
	case atom.op == opAnd && holds:
		return slices.ContainsFunc(atom.args, b.isFalse)
	case atom.op == opAnd:
		return !slices.ContainsFunc(atom.args, func(part *node) bool { return !b.isFalse(b.not(part)) })
	}
	return isComparison(atom) && b.refutes(formula)
}
