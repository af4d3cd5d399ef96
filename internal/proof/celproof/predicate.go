package celproof

import (
	"regexp"
	"regexp/syntax"
	"unicode/utf8"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
)

// predicate translates the boolean operators, functions and macros that have a
// meaning in the logic, and reports whether e is one.
func (t *translator) predicate(e ast.Expr) (truth, bool) {
	if e.Kind() != ast.CallKind || t.spent() {
		return truth{}, false
	}
	switch c := callOf(e); {
	case c.name == operators.LogicalNot:
		return t.test(c.args[0]).negated(), true
	case c.name == operators.LogicalAnd:
		return t.conjunction(t.test(c.args[0]), t.test(c.args[1])), true
	case c.name == operators.LogicalOr:
		return t.conjunction(t.test(c.args[0]).negated(), t.test(c.args[1]).negated()).negated(), true
	case c.name == operators.Equals, c.name == operators.NotEquals:
		return t.equality(c), true
	case c.name == operators.Less:
		return t.order(c.args[0], c.args[1]), true
	case c.name == operators.Greater:
		return t.order(c.args[1], c.args[0]), true
	case c.name == operators.LessEquals:
		return t.order(c.args[1], c.args[0]).negated(), true
	case c.name == operators.GreaterEquals:
		return t.order(c.args[0], c.args[1]).negated(), true
	case c.name == operators.In:
		return t.membership(t.eval(c.args[0]), t.eval(c.args[1])), true
	case c.is("has", 1) && c.args[0].Kind() == ast.SelectKind:
		return t.has(c.args[0].AsSelect()), true
	case c.is("matches", 2), c.is("startsWith", 2), c.is("endsWith", 2), c.is("contains", 2):
		return t.match(c), true
	case c.quantifies():
		return t.quantifier(c), true
	}
	return truth{}, false
}

// conjunction is false if either side is, whatever error the other raises.
func (p *prover) conjunction(a, b truth) truth {
	return truth{p.and(a.yes, b.yes), p.or(a.no, b.no)}
}

func (t *translator) equality(c call) truth {
	a, b := t.eval(c.args[0]), t.eval(c.args[1])
	ok := t.and(a.ok, b.ok)
	var equal, equatable *node
	if a.some != nil && b.some != nil {
		both := t.and(a.some, b.some)
		equal = t.or(t.and(t.not(a.some), t.not(b.some)), t.and(both, t.seenEqual(a.term, b.term)))
		equatable = t.implies(both, t.seenEquatable(a.term, b.term))
	} else {
		equal = t.seenEqual(t.reify(a), t.reify(b))
		equatable = t.seenEquatable(t.reify(a), t.reify(b))
	}
	if c.name == operators.NotEquals {
		// Where comparing the values fails, != is true.
		return t.provided(ok, equal).negated()
	}
	return truth{t.and(ok, equal), t.and(ok, equatable, t.not(equal))}
}

// seenEqual is equality as the rule saw it. Equal values stay equal when they
// are widened or gain defaults, but unequal ones may become so.
func (t *translator) seenEqual(a, b *node) *node {
	return t.pairs(a, b, func(a, b *node) *node {
		formerly := t.equal(t.whole(a), t.whole(b))
		switch {
		case !t.old:
			return formerly
		case t.widenedExactly(a, b):
			return t.equal(a, b)
		case a.widened() && b.widened(), a.plain() && b.plain() && t.alike(a, b):
			return t.and(formerly, t.equal(a, b))
		}
		return formerly
	})
}

func (t *translator) seenEquatable(a, b *node) *node {
	if a.kind.scalar() && b.kind.scalar() {
		return t.yes
	}
	return t.equatable(t.whole(a), t.whole(b))
}

// widenedExactly reports whether comparing two numbers comes out as it did
// when one was an integer. Beyond maxExact, conversion merges neighbours.
func (t *translator) widenedExactly(a, b *node) bool {
	return a.kind.numeric() && b.kind.numeric() && (t.domainOf(a).span.exact() || t.domainOf(b).span.exact())
}

func (t *translator) order(x, y ast.Expr) truth {
	terms, ok := t.evalAll([]ast.Expr{x, y})
	less := t.pairs(terms[0], terms[1], func(a, b *node) *node {
		switch {
		case !t.old || t.widenedExactly(a, b):
			return t.less(a, b)
		case a.widened() && b.widened():
			return t.or(t.less(a, b), t.and(t.equal(a, b), t.less(t.whole(a), t.whole(b))))
		}
		return t.less(t.whole(a), t.whole(b))
	})
	return t.provided(t.and(ok, t.ordered(terms[0], terms[1])), less)
}

func (t *translator) membership(needle, haystack result) truth {
	item, in, ok := t.reify(needle), t.reify(haystack), t.and(needle.ok, haystack.ok)
	return t.provided(t.and(ok, t.cases(in, func(in *node) *node {
		_, succeeds := t.member(item, in)
		return succeeds
	})), t.cases(in, func(in *node) *node {
		found, _ := t.member(item, in)
		return found
	}))
}

func (t *translator) member(item, in *node) (found, ok *node) {
	switch {
	case in.op == opList && len(in.args) == 0:
		// The evaluator folds this to false, even if the item raises an error.
		t.giveUp()
	case in.op == opList:
		options := make([]*node, len(in.args))
		for i, option := range in.args {
			options[i] = t.seenEqual(item, option)
		}
		return t.or(options...), t.yes
	case in.kind == mapping && item.kind == text && in.value != nil:
		if t.readable(t.make(opAt, "", in, item)) == t.yes && !in.doubtful {
			return t.cases(item, func(key *node) *node { return t.contains(in, key) }), t.yes
		}
	case in.kind == list && item.kind.scalar():
		if l := t.iterate(in, 1); l.values[0].term.kind.scalar() && l.values[0].ok == t.yes {
			return t.some(l.container, l.position, t.and(l.passes, t.seenEqual(l.values[0].term, item))), t.yes
		}
	}
	r := t.opaque(operators.In, t.yes, item, in)
	return t.make(opTest, "true", r.term), r.ok
}

// match translates the tests on strings, each of which is a pattern.
func (t *translator) match(c call) truth {
	terms, ok := t.evalAll(c.args)
	if expression, known := t.patternOf(c.name, terms[1]); known {
		if terms[0].kind != text {
			ok = t.and(ok, t.make(opTest, "string", t.whole(terms[0])))
		}
		return t.provided(ok, t.cases(terms[0], func(s *node) *node { return t.make(opMatch, expression, t.whole(s)) }))
	}
	r := t.opaque(c.name, ok, terms...)
	return t.provided(r.ok, t.make(opTest, "true", r.term))
}

// patternOf returns the pattern of a test, spelt so that it can be part of a larger one.
func (p *prover) patternOf(function string, argument *node) (string, bool) {
	expression, ok := argument.constant.(string)
	p.spend(parseCost * len(expression))
	if !ok || !utf8.ValidString(expression) || p.spent() {
		return "", false
	}
	switch function {
	case "startsWith":
		expression = "^" + regexp.QuoteMeta(expression)
	case "endsWith":
		expression = regexp.QuoteMeta(expression) + "$"
	case "contains":
		expression = regexp.QuoteMeta(expression)
	}
	// Only an open \Q compiles alone, but not in a group.
	for _, candidate := range []string{expression, "(?:" + expression + ")"} {
		if _, err := syntax.Parse(candidate, syntax.Perl); err != nil {
			return "", false
		}
	}
	return expression, true
}
