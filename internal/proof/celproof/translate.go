package celproof

import (
	"fmt"
	"math"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/common/types"
	apiservercel "k8s.io/apiserver/pkg/cel"
)

// A result is what an expression evaluates to.
type result struct {
	// term is the value wherever ok holds. Elsewhere the expression raises an error.
	term, ok *node
	// some is nil, but for an optional, where it says that term is its value.
	some *node
}

// A translator turns one rule into logic. Its formulas are exact, since a rule
// may serve as a premise or as the goal, and any part of it may be negated.
type translator struct {
	*prover
	// old is set for a rule of the old schema, which saw the old types.
	old       bool
	variables map[string]result
	// unsupported is set once the translation has stopped being exact.
	unsupported bool
}

func (t *translator) giveUp() result {
	t.unsupported = true
	return result{term: t.make(opCall, "unsupported"), ok: t.no}
}

// test translates an expression that must be a boolean.
func (t *translator) test(e ast.Expr) truth {
	if verdict, ok := t.predicate(e); ok {
		return verdict
	}
	r := t.eval(e)
	term := t.reify(r)
	return truth{t.and(r.ok, t.equal(term, t.constant(boolean, true))), t.and(r.ok, t.equal(term, t.constant(boolean, false)))}
}

func (t *translator) eval(e ast.Expr) result {
	if t.spent() {
		return t.giveUp()
	}
	if verdict, ok := t.predicate(e); ok {
		return result{term: t.choose(verdict.yes, t.constant(boolean, true), t.constant(boolean, false)), ok: t.defined(verdict)}
	}
	switch e.Kind() {
	case ast.LiteralKind:
		return result{term: t.literal(e), ok: t.yes}
	case ast.IdentKind:
		return t.identifier(e.AsIdent())
	case ast.SelectKind:
		return t.selectField(t.eval(e.AsSelect().Operand()), e.AsSelect().FieldName(), false)
	case ast.ListKind:
		if len(e.AsList().OptionalIndices()) == 0 {
			terms, ok := t.evalAll(e.AsList().Elements())
			return result{term: t.make(opList, "", terms...), ok: ok}
		}
	case ast.MapKind:
		return t.mapLiteral(e.AsMap())
	case ast.CallKind:
		return t.call(callOf(e))
	default:
	}
	return t.giveUp()
}

// evalAll evaluates the operands of something that fails if any of them does.
func (t *translator) evalAll(exprs []ast.Expr) (terms []*node, ok *node) {
	oks := make([]*node, len(exprs))
	for i, e := range exprs {
		r := t.eval(e)
		terms = append(terms, t.reify(r))
		oks[i] = r.ok
	}
	return terms, t.and(oks...)
}

func (t *translator) literal(e ast.Expr) *node {
	switch value := e.AsLiteral().(type) {
	case types.Bool:
		return t.constant(boolean, bool(value))
	case types.String:
		return t.constant(text, string(value))
	case types.Double:
		return t.constant(double, float64(value))
	case types.Int:
		if math.Abs(float64(value)) < maxExact {
			return t.constant(integer, float64(value))
		}
	}
	return t.make(opCall, fmt.Sprintf("%T %[1]v", e.AsLiteral()))
}

// globals are the names of types and namespaces that rules may use.
var globals = []string{
	"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint", "optional_type",
	"format", "google", "ip", "kubernetes", "lists", "net", "optional", "sets", "strings",
}

func (t *translator) identifier(name string) result {
	if r, ok := t.variables[name]; ok {
		return r
	}
	if slices.Contains(globals, name) {
		return result{term: t.make(opCall, "global "+name), ok: t.yes}
	}
	return t.giveUp()
}

func (t *translator) mapLiteral(m ast.MapExpr) result {
	var parts []ast.Expr
	for _, entry := range m.Entries() {
		if entry.AsMapEntry().IsOptional() {
			return t.giveUp()
		}
		parts = append(parts, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
	}
	terms, ok := t.evalAll(parts)
	return t.opaque("{}", ok, terms...)
}

func (t *translator) selectField(from result, name string, optional bool) result {
	if from.term.op == opIf && from.some == nil && !t.spent() {
		branch := func(i int) result { return t.selectField(result{from.term.args[i], from.ok, nil}, name, optional) }
		return t.branch(t.provided(t.yes, from.term.args[0]), branch(1), branch(2))
	}
	key, ok := name, from.term.kind == mapping
	if from.term.kind == object {
		key, ok = apiservercel.Unescape(name)
	}
	if !ok || from.term.value == nil {
		return t.opaque(fmt.Sprint("select ", optional, " ", name), from.ok, t.reify(from))
	}
	return t.lookUp(from, t.constant(text, key), t.yes, optional)
}

func (t *translator) index(c call) result {
	from, key := t.eval(c.args[0]), t.eval(c.args[1])
	term := t.reify(key)
	if k := from.term.kind; from.term.value != nil && (k == list && term.kind == integer || k == mapping && term.kind == text) {
		// The key is evaluated only if an optional has a value.
		if from.some == nil || key.ok == t.yes {
			return t.lookUp(from, term, key.ok, c.name == operators.OptIndex)
		}
	}
	return t.opaqueLazy(c.name, from, key)
}

// lookUp selects a key that evaluates where keyOK holds. From an optional, it selects optionally.
func (t *translator) lookUp(from result, key, keyOK *node, optional bool) result {
	term, found := t.make(opAt, "", from.term, key), t.contains(from.term, key)
	seen := t.read(term)
	if !optional && from.some == nil {
		return result{term: seen, ok: t.and(from.ok, keyOK, found, t.readable(seen))}
	}
	if from.some != nil {
		found = t.and(from.some, found)
	}
	return result{term: seen, ok: t.and(from.ok, keyOK, t.implies(found, t.readable(seen))), some: found}
}

// has translates the macro: a selection that asks only whether the field is there.
func (t *translator) has(e ast.SelectExpr) truth {
	from := t.eval(e.Operand())
	r := t.selectField(from, e.FieldName(), true)
	if r.some == nil {
		return t.provided(r.ok, t.make(opTest, "has", r.term))
	}
	return t.provided(r.ok, r.some)
}

// branch is the conditional operator, which fails if its condition does.
func (t *translator) branch(condition truth, a, b result) result {
	r := result{ok: t.and(t.defined(condition), t.either(condition.yes, a.ok, b.ok))}
	if a.some != nil && b.some != nil {
		r.term = t.choose(condition.yes, a.term, b.term)
		r.some = t.either(condition.yes, a.some, b.some)
	} else {
		r.term = t.choose(condition.yes, t.reify(a), t.reify(b))
	}
	return r
}

// reify returns the value of a result as one term, even if it is an optional.
func (t *translator) reify(r result) *node {
	if r.some == nil {
		return r.term
	}
	return t.choose(r.some, t.make(opCall, "optional.of", t.whole(r.term)), t.make(opCall, "optional.none"))
}

// opaque applies an unknown function to arguments that evaluate where ok holds.
func (t *translator) opaque(name string, ok *node, args ...*node) result {
	seen := make([]*node, len(args))
	for i, arg := range args {
		seen[i] = t.whole(arg)
	}
	term := t.make(opCall, name, seen...)
	if !t.total(term) {
		ok = t.and(ok, t.make(opTest, "succeeds", term))
	}
	return result{term: term, ok: ok}
}

// opaqueLazy applies an unknown function that may ignore an argument's error.
func (t *translator) opaqueLazy(name string, first result, rest ...result) result {
	args := []*node{t.reify(first)}
	for _, r := range rest {
		args = append(args, t.outcome(r))
	}
	return t.opaque(name, first.ok, args...)
}

// outcome returns a term for the value or the error of a result.
func (t *translator) outcome(r result) *node {
	return t.choose(r.ok, t.whole(t.reify(r)), t.make(opCall, "error"))
}

// read returns a part of the object as the rule sees it. To an old rule, what
// has another type now is a value of which nothing is known.
func (t *translator) read(term *node) *node {
	if term.facts == nil || term.facts.Retyped && !term.facts.Widened {
		return t.whole(term)
	}
	return term
}

// whole returns a term as seen by something that may depend on all of it.
func (t *translator) whole(term *node) *node {
	if t.old && term.doubtful {
		return t.make(opCall, "formerly", term)
	}
	return term
}
