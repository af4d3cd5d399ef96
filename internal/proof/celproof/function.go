package celproof

import (
	"slices"
	"time"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
)

// A call is an operator, a function or a macro. A receiver is its first argument.
type call struct {
	name string
	args []ast.Expr
}

func callOf(e ast.Expr) call {
	c := e.AsCall()
	if c.IsMemberFunction() {
		return call{c.FunctionName(), append([]ast.Expr{c.Target()}, c.Args()...)}
	}
	return call{c.FunctionName(), c.Args()}
}

func (c call) is(name string, arity int) bool { return c.name == name && len(c.args) == arity }

// in reports whether the call is written as a member of a namespace.
func (c call) in(namespace string) bool { return c.args[0].AsIdent() == namespace }

// call translates what is not a predicate.
func (t *translator) call(c call) result {
	switch {
	case c.name == operators.Conditional:
		return t.branch(t.test(c.args[0]), t.eval(c.args[1]), t.eval(c.args[2]))
	case c.name == operators.Index, c.name == operators.OptIndex:
		return t.index(c)
	case c.name == operators.OptSelect:
		name, _ := t.literal(c.args[1]).constant.(string)
		return t.selectField(t.eval(c.args[0]), name, true)
	case c.is("of", 2) && c.in("optional"):
		r := t.eval(c.args[1])
		return result{t.reify(r), r.ok, t.yes}
	case c.is("none", 1) && c.in("optional"):
		return result{t.make(opCall, "error"), t.yes, t.no}
	case c.is("hasValue", 1), c.is("value", 1), c.is("orValue", 2), c.is("or", 2):
		return t.optional(c)
	case c.loopVariables() != nil:
		return t.comprehension(c)
	}
	args, ok := t.evalAll(c.args)
	switch {
	case c.is("size", 1) && slices.Contains([]kind{text, list, mapping}, args[0].kind):
		return result{term: t.size(args[0]), ok: ok}
	case c.is("duration", 1):
		literal, _ := args[0].constant.(string)
		if d, err := time.ParseDuration(literal); err == nil && d%time.Millisecond == 0 {
			return result{term: t.constant(duration, d.Seconds()), ok: ok}
		}
	case c.name == operators.Add && args[0].tally && args[1].tally:
		return result{term: t.add(args[0], args[1]), ok: ok}
	case c.name == operators.Multiply, c.name == operators.Add && args[0].kind == integer:
		slices.SortFunc(args, byID)
	}
	return t.opaque(c.name, ok, args...)
}

// optional translates the methods of optionals.
func (t *translator) optional(c call) result {
	var args []result
	for _, e := range c.args {
		args = append(args, t.eval(e))
	}
	o := args[0]
	switch {
	case o.some == nil:
		return t.opaqueLazy(c.name, o, args[1:]...)
	case c.name == "hasValue":
		return result{term: t.choose(o.some, t.constant(boolean, true), t.constant(boolean, false)), ok: o.ok}
	case c.name == "value":
		return result{term: o.term, ok: t.and(o.ok, o.some)}
	case c.name == "orValue":
		return t.branch(t.provided(o.ok, o.some), result{term: o.term, ok: t.yes}, args[1])
	default:
		return t.branch(t.provided(o.ok, o.some), result{o.term, t.yes, t.yes}, args[1])
	}
}

// A signature is what is known of a function whose arguments are all strings.
type signature struct {
	result kind
	// total is set if it raises no error.
	total bool
}

var stringFunctions = map[string]signature{
	"lowerAscii": {text, true}, "upperAscii": {text, true}, "trim": {text, true}, "replace": {text, true},
	"startsWith": {boolean, true}, "endsWith": {boolean, true}, "contains": {boolean, true},
	"isIP": {boolean, true}, "isCIDR": {boolean, true}, "isURL": {boolean, true}, "isQuantity": {boolean, true},
	"split": {list, true}, operators.Add: {text, true},
}

// conversions have one kind of result, whatever they are given.
var conversions = map[string]kind{
	"int": integer, "size": integer, "string": text, "substring": text, "duration": duration, "timestamp": encoded,
}

func allOfKind(k kind, terms []*node) bool {
	return len(terms) > 0 && !slices.ContainsFunc(terms, func(n *node) bool { return n.kind != k })
}

func isArithmetic(name string) bool {
	return slices.Contains([]string{
		operators.Add,
		operators.Subtract,
		operators.Multiply,
		operators.Divide,
		operators.Modulo,
		operators.Negate,
	}, name)
}

// resultKind never answers double, since a computed double may be NaN.
func resultKind(name string, args []*node) kind {
	if s, ok := stringFunctions[name]; ok && allOfKind(text, args) {
		return s.result
	}
	if isArithmetic(name) && allOfKind(integer, args) {
		return integer
	}
	return conversions[name]
}

// total reports whether a call cannot fail once its arguments are evaluated.
func (p *prover) total(c *node) bool {
	if isArithmetic(c.name) && c.kind == integer {
		return p.domainOf(c).span.exact()
	}
	return stringFunctions[c.name].total && allOfKind(text, c.args)
}
