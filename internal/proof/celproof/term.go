package celproof

import (
	"fmt"
	"math"
	"slices"
)

// A kind is a CEL type, as far as proofs need it.
type kind uint8

const (
	unknown kind = iota
	boolean
	integer
	double
	text
	intOrText
	duration
	// encoded is a timestamp or bytes.
	encoded
	list
	mapping
	object
)

func (k kind) scalar() bool  { return k != unknown && k < list }
func (k kind) numeric() bool { return k == integer || k == double }

// maxExact is where a float64 stops telling integers apart.
const maxExact = 1 << 53

func kindOf(f *Facts) kind {
	switch {
	case f.Type == "object" && f.IsMap:
		return mapping
	case f.Type == "string" && f.Format == "duration":
		return duration
	case f.Type == "string" && slices.Contains([]string{"byte", "date", "date-time"}, f.Format):
		return encoded
	}
	return schemaKinds[f.Type]
}

var schemaKinds = map[string]kind{
	"": intOrText, "boolean": boolean, "integer": integer, "number": double, "string": text, "array": list, "object": object,
}

// classify notes what a new term is, from its operands.
func (n *node) classify() {
	switch n.op {
	case opVariable, opPosition, opSize:
		n.kind = integer
	case opKey:
		n.kind = text
	case opAt:
		n.describe(child(n.args[0], n.args[1]))
		if n.facts != nil && n.facts.Nullable && n.args[0].kind != object {
			// A null element is there to be read, where a null field is absent.
			n.value, n.facts, n.kind = nil, nil, unknown
		}
	case opIf:
		n.tally = n.args[1].tally && n.args[2].tally
		n.doubtful = n.args[1].doubtful || n.args[2].doubtful
		if n.args[1].kind == n.args[2].kind {
			n.kind = n.args[1].kind
		}
	case opList, opSublist, opView:
		n.kind = list
		n.doubtful = slices.ContainsFunc(n.args, func(arg *node) bool { return arg.doubtful })
	case opCall:
		n.kind = resultKind(n.name, n.args)
	default:
	}
}

func (n *node) describe(v Value) {
	if v != nil {
		n.value, n.facts = v, v.Facts()
		n.kind, n.doubtful = kindOf(n.facts), n.facts.Doubtful || n.facts.Retyped
	}
}

func child(container, key *node) Value {
	if container.value == nil {
		return nil
	}
	if name, ok := key.constant.(string); ok {
		v, _ := container.value.Field(name)
		return v
	}
	return container.value.Element()
}

func (n *node) widened() bool { return n.facts != nil && n.facts.Widened }

// plain reports whether == is symmetric on the term, and unchanged where it was true.
func (n *node) plain() bool { return n.facts != nil && n.facts.Plain && !n.facts.Retyped }

// constant returns the term for a bool, a string, or a float64 that stands for a number or for seconds.
func (p *prover) constant(k kind, value any) *node {
	if number, ok := value.(float64); ok && math.Abs(number) >= maxExact {
		n := p.make(opCall, fmt.Sprint("number ", k, number))
		n.kind = k
		return n
	}
	n := p.make(opConst, fmt.Sprint(k, " ", value))
	n.kind, n.constant = k, value
	n.tally = k == integer && math.Abs(value.(float64)) <= maxSize
	return n
}

func (p *prover) number(n int) *node { return p.constant(integer, float64(n)) }

// choose returns the term that is a where the condition holds, and b elsewhere.
func (p *prover) choose(condition, a, b *node) *node {
	switch {
	case condition == p.yes || a == b:
		return a
	case condition == p.no:
		return b
	case condition.op == opNot:
		return p.make(opIf, "", condition.args[0], b, a)
	}
	return p.make(opIf, "", condition, a, b)
}

// cases builds a formula about a term from one about each branch of its conditionals.
func (p *prover) cases(term *node, formula func(*node) *node) *node {
	return p.overBranches(term, formula, p.either)
}

// overBranches maps each branch of a term's conditionals, and joins the results.
func (p *prover) overBranches(term *node, branch func(*node) *node, join func(condition, a, b *node) *node) *node {
	done := map[*node]*node{}
	var walk func(*node) *node
	walk = func(n *node) *node {
		p.spend(1)
		switch {
		case done[n] != nil:
		case n.op != opIf || p.spent():
			done[n] = branch(n)
		default:
			done[n] = join(n.args[0], walk(n.args[1]), walk(n.args[2]))
		}
		return done[n]
	}
	return walk(term)
}

// add returns the sum of two tallies.
func (p *prover) add(a, b *node) *node {
	return p.overBranches(b, func(b *node) *node {
		return p.overBranches(a, func(a *node) *node {
			x, _ := a.constant.(float64)
			y, _ := b.constant.(float64)
			return p.constant(integer, x+y)
		}, p.choose)
	}, p.choose)
}

// size counts the items of a list, the keys of a map or the characters of a string.
func (p *prover) size(term *node) *node {
	switch {
	case term.op == opIf && !p.spent():
		return p.overBranches(term, p.size, p.choose)
	case term.op == opSublist:
		count := p.number(0)
		for pair := range slices.Chunk(term.args, 2) {
			count = p.add(count, p.choose(pair[0], p.number(1), p.number(0)))
		}
		return count
	case term.op == opList:
		return p.number(len(term.args))
	case term.op == opView && term.args[2] == p.yes:
		return p.size(term.args[0])
	case term.op == opConst && term.kind == text:
		return p.number(len([]rune(term.constant.(string))))
	}
	return p.make(opSize, "", term)
}

// within says that a list or a map has such a position.
func (p *prover) within(container, position *node) *node {
	return p.and(p.not(p.less(position, p.number(0))), p.less(position, p.size(container)))
}

// contains says that selecting the key from the container finds something.
func (p *prover) contains(container, key *node) *node {
	switch {
	case container.kind == list:
		return p.within(container, key)
	case key.op == opKey && key.args[0] == container:
		return p.within(container, key.args[1])
	}
	if name, ok := key.constant.(string); ok && container.value != nil {
		switch v, presence := container.value.Field(name); {
		case presence == Never:
			return p.no
		case presence == Always && (container.kind == mapping || !v.Facts().Nullable):
			return p.yes
		}
	}
	return p.make(opHas, "", container, key)
}

// element returns the item or the value at a position.
func (p *prover) element(container, position *node) *node {
	if container.kind == mapping {
		position = p.make(opKey, "", container, position)
	}
	return p.make(opAt, "", container, position)
}

// readable says that the API server can convert a part of the object. It parses
// formatted strings more strictly for CEL than it validates them.
func (p *prover) readable(term *node) *node {
	if term.op == opAt && (term.kind == encoded || term.kind == duration || term.kind == unknown) {
		return p.make(opTest, "readable", term)
	}
	return p.yes
}
