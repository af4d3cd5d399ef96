package celproof

import (
	"maps"
	"slices"
)

// A theory is what the comparisons assumed so far say of their terms.
//
// A term may be meaningless, as an absent field is, and have an empty domain.
// That cannot close a branch wrongly: each comparison stands beside the
// condition under which it has a meaning, so whatever makes a formula true does
// so through meaningful literals, and the tableau has a branch with only those.
type theory struct {
	*prover
	literals []*node
	// leaders links equal terms, up to one that stands for them all.
	leaders  map[*node]*node
	narrowed map[*node]domain
}

func (t *theory) clone() theory {
	t.spend(len(t.leaders) + len(t.narrowed))
	return theory{t.prover, slices.Clip(t.literals), maps.Clone(t.leaders), maps.Clone(t.narrowed)}
}

func isComparison(n *node) bool { return n.op == opEqual || n.op == opLess || n.op == opMatch }

func atomOf(literal *node) (atom *node, holds bool) {
	if literal.op == opNot {
		return literal.args[0], false
	}
	return literal, true
}

func (t *theory) leader(term *node) *node {
	for t.leaders[term] != nil {
		term = t.leaders[term]
	}
	return term
}

func (t *theory) domain(term *node) domain {
	t.spend(1)
	if t.spent() {
		return anything
	}
	d, ok := t.narrowed[t.leader(term)]
	if !ok {
		d = t.domainOf(t.leader(term))
	}
	return d
}

// current is the domain of a term, with what has been learnt of its operands.
func (t *theory) current(term *node) domain {
	d := t.domain(term)
	if !t.spent() && (term.op == opSize || term.op == opIf || term.op == opView || term.op == opCall && term.kind == integer) {
		d = d.meet(t.derive(term, t.current))
	}
	return d
}

// narrow reports whether the term can still have a value.
func (t *theory) narrow(term *node, by domain) bool {
	d := t.tighten(t.current(term).meet(by), term.kind)
	t.narrowed[t.leader(term)] = d
	if term.op != opSize || d.plainlyEmpty() {
		return !d.plainlyEmpty()
	}
	sized := anything
	sized.size = d.span
	return t.narrow(term.args[0], sized)
}

// consequences returns what a literal says of each of its terms.
func (t *theory) consequences(literal *node) []domain {
	atom, holds := atomOf(literal)
	first, second := anything, anything
	a, b := t.current(atom.args[0]), t.current(atom.args[len(atom.args)-1])
	switch {
	case atom.op == opMatch && holds:
		first.wanted = []string{atom.name}
	case atom.op == opMatch:
		first.unwanted = []string{atom.name}
	case atom.op == opLess && holds:
		first.span, second.span = b.span.below(true), a.span.above(true)
	case atom.op == opLess:
		first.span, second.span = b.span.above(false), a.span.below(false)
	case holds:
		first, second = b, a
	default:
		if len(b.values) == 1 {
			first.excluded = b.values
		}
		if len(a.values) == 1 {
			second.excluded = a.values
		}
	}
	return []domain{first, second}[:len(atom.args)]
}

// assume adds a literal, and reports whether it is possible.
func (t *theory) assume(literal *node) bool {
	t.literals = append(t.literals, literal)
	if !t.apply(literal) {
		return false
	}
	if literal.op == opEqual {
		if a, b := t.leader(literal.args[0]), t.leader(literal.args[1]); a != b {
			t.leaders[a] = b
		}
	}
	return true
}

func (t *theory) apply(literal *node) bool {
	atom, _ := atomOf(literal)
	for i, d := range t.consequences(literal) {
		if !t.narrow(atom.args[i], d) {
			return false
		}
	}
	return true
}

// consistent lets earlier literals learn from later ones.
func (t *theory) consistent() bool {
	for _, literal := range t.literals {
		if t.refutes(literal) || !t.apply(literal) {
			return false
		}
	}
	return true
}

// stringsExist asks the automata, which is dear, whether each string can exist.
func (t *theory) stringsExist() bool {
	for _, literal := range t.literals {
		atom, _ := atomOf(literal)
		for _, term := range atom.args {
			if term.op == opSize {
				term = term.args[0]
			}
			if (term.kind == text || atom.op == opMatch) && t.noString(t.domain(term)) {
				return false
			}
		}
	}
	return true
}

// refutes reports whether a literal contradicts what is assumed.
func (t *theory) refutes(literal *node) bool {
	atom, holds := atomOf(literal)
	for i, d := range t.consequences(literal) {
		if term := atom.args[i]; t.tighten(t.current(term).meet(d), term.kind).plainlyEmpty() {
			return true
		}
	}
	if atom.op == opMatch {
		return false
	}
	a, b := t.leader(atom.args[0]), t.leader(atom.args[1])
	switch {
	case atom.op == opLess && holds:
		return t.precedes(b, a, false)
	case atom.op == opLess:
		return t.precedes(a, b, true)
	case holds:
		return t.precedes(a, b, true) || t.precedes(b, a, true)
	default:
		return t.precedes(a, b, false) && t.precedes(b, a, false)
	}
}

// precedes reports whether a chain of assumed comparisons gives a <= b, or a < b.
func (t *theory) precedes(a, b *node, strictly bool) bool {
	type step struct {
		term   *node
		strict bool
	}
	reached := []step{{a, false}}
	for i := 0; i < len(reached) && !t.spent(); i++ {
		if reached[i].term == b && (reached[i].strict || !strictly) {
			return true
		}
		t.spend(len(t.literals) / 4)
		for _, literal := range t.literals {
			if atom, holds := atomOf(literal); atom.op == opLess {
				lower, upper := t.leader(atom.args[0]), t.leader(atom.args[1])
				if !holds {
					lower, upper = upper, lower
				}
				if next := (step{upper, holds || reached[i].strict}); lower == reached[i].term && !slices.Contains(reached, next) {
					reached = append(reached, next)
				}
			}
		}
	}
	return false
}
