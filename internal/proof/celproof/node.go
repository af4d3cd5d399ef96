package celproof

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"
)

// A node is a term or a formula. Equal nodes are the same pointer.
type node struct {
	nodeKey
	id   int
	args []*node
	// height is how deeply binders nest in the node. A binder names its variable
	// after its own height, so the names in the source do not matter.
	height int
	// free holds the variables that no binder in the node binds.
	free []*node

	kind kind
	// constant is the bool, float64 or string of an opConst.
	constant any
	// tally is set for a small integer constant, or a conditional between such.
	tally bool
	// value describes a term that stands for a part of the object, if anything does.
	value Value
	facts *Facts
	// doubtful is set where an old rule may have seen something else in this term.
	doubtful bool
}

type nodeKey struct {
	op       op
	name     string
	operands string
}

type op uint8

const (
	// Terms.
	opConst    op = iota
	opRoot        // the object, or the one that it replaces
	opVariable    // a position in a list or a map, bound by a binder
	opPosition    // some particular position
	opAt          // (container, key): a field, a map's value or a list's item
	opKey         // (map, position)
	opSize        // (term)
	opIf          // (formula, term, term)
	opList        // (term...)
	opSublist     // (formula, term, ...): each term whose formula holds
	opView        // (container, variable, formula, term): a term for each position that passes
	opCall        // (term...): a function known only by name
	opLambda      // (nothing, variable, term): an argument of an unknown macro

	// Formulas.
	opAnd   // (formula...)
	opNot   // (formula)
	opAll   // (container, variable, formula)
	opHas   // (container, key)
	opEqual // (term, term)
	opLess  // (term, term)
	opMatch // (term), named by the pattern
	opTest  // (term...): a predicate known only by name
)

func (o op) binds() bool { return o == opAll || o == opView || o == opLambda }

// make returns the node as it is spelt, but for the order of commutative operands.
func (p *prover) make(o op, name string, args ...*node) *node {
	p.spend(1 + len(args))
	if o == opAnd || o == opEqual {
		args = slices.SortedFunc(slices.Values(args), byID)
	}
	var operands []byte
	for _, arg := range args {
		operands = binary.AppendUvarint(operands, uint64(arg.id))
	}
	key := nodeKey{o, name, string(operands)}
	if n, ok := p.nodes[key]; ok {
		return n
	}
	p.spend(4)
	n := &node{nodeKey: key, id: len(p.nodes), args: args}
	p.nodes[key] = n
	n.scope()
	n.classify()
	return n
}

func byID(a, b *node) int { return cmp.Compare(a.id, b.id) }

func (n *node) scope() {
	if n.op == opVariable {
		n.free = []*node{n}
	}
	for i, arg := range n.args {
		bound := n.op.binds() && i > 0
		n.height = max(n.height, arg.height)
		if bound {
			n.height = max(n.height, arg.height+1)
		}
		for _, v := range arg.free {
			if !slices.Contains(n.free, v) && (!bound || v != n.args[1]) {
				n.free = append(n.free, v)
			}
		}
	}
}

// fresh returns a variable or a position that nothing has used.
func (p *prover) fresh(o op) *node {
	p.variables++
	return p.make(o, "fresh"+strconv.Itoa(p.variables))
}

// bind returns a binder over a fresh variable.
func (p *prover) bind(o op, container, variable *node, body ...*node) *node {
	height := 0
	for _, part := range body {
		height = max(height, part.height)
	}
	args := []*node{container, p.make(opVariable, strconv.Itoa(height))}
	for _, part := range body {
		args = append(args, p.replace(part, variable, args[1]))
	}
	return p.make(o, "", args...)
}

// open returns an argument of a binder, at a position.
func (p *prover) open(binder *node, arg int, position *node) *node {
	return p.replace(binder.args[arg], binder.args[1], position)
}

func (p *prover) replace(in, variable, with *node) *node {
	done := map[*node]*node{variable: with}
	var rewrite func(*node) *node
	rewrite = func(n *node) *node {
		if !slices.Contains(n.free, variable) || p.spent() {
			return n
		}
		if done[n] == nil {
			args := slices.Clone(n.args)
			for i, arg := range args {
				if shadowed := i > 0 && n.op.binds() && n.args[1] == variable; !shadowed {
					args[i] = rewrite(arg)
				}
			}
			done[n] = p.make(n.op, n.name, args...)
		}
		return done[n]
	}
	return rewrite(in)
}

func (p *prover) not(f *node) *node {
	if f.op == opNot {
		return f.args[0]
	}
	return p.make(opNot, "", f)
}

func (p *prover) and(formulas ...*node) *node {
	var parts []*node
	for _, f := range formulas {
		switch {
		case f == p.no || p.spent():
			return p.no
		case f.op == opAnd:
			parts = append(parts, f.args...)
		default:
			parts = append(parts, f)
		}
	}
	slices.SortFunc(parts, byID)
	if parts = slices.Compact(parts); len(parts) == 1 {
		return parts[0]
	}
	return p.make(opAnd, "", parts...)
}

func (p *prover) or(formulas ...*node) *node {
	negated := make([]*node, len(formulas))
	for i, f := range formulas {
		negated[i] = p.not(f)
	}
	return p.not(p.and(negated...))
}

func (p *prover) implies(a, b *node) *node { return p.or(p.not(a), b) }

// either is a where the condition holds, and b elsewhere.
func (p *prover) either(condition, a, b *node) *node {
	switch {
	case a == b:
		return a
	case a == p.yes:
		return p.or(condition, b)
	case b == p.yes:
		return p.implies(condition, a)
	}
	return p.or(p.and(condition, a), p.and(p.not(condition), b))
}

func (p *prover) all(container, variable, body *node) *node {
	if body == p.yes {
		return body
	}
	return p.bind(opAll, container, variable, body)
}

func (p *prover) some(container, variable, body *node) *node {
	return p.not(p.all(container, variable, p.not(body)))
}
