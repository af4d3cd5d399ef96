package celproof

import (
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/parser"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// locate returns the term for a value, as a path from the root of the object.
// That lets the rules of a value and those around it speak of the same terms.
func (p *prover) locate(v Value) *node {
	var self, old *node
	switch parent, name := v.Parent(); {
	case parent == nil:
		self, old = p.make(opRoot, "object"), p.make(opRoot, "old object")
	case name != "":
		container, key := p.locate(parent), p.constant(text, name)
		self = p.make(opAt, "", container, key)
		old = p.make(opAt, "", p.counterparts[container], key)
	default:
		// An element that replaces none has a counterpart at a position out of range.
		container := p.locate(parent)
		self = p.element(container, p.fresh(opPosition))
		old = p.element(p.counterparts[container], p.fresh(opPosition))
	}
	self.describe(v)
	old.describe(v)
	p.counterparts[self] = old
	return self
}

// counterpart returns what a term replaces in an update, or nil if that is not known.
func (p *prover) counterpart(term *node) *node {
	if p.counterparts[term] == nil && term.op == opAt && term.args[1].op == opConst && term.args[0].kind != list {
		if container := p.counterpart(term.args[0]); container != nil {
			p.counterparts[term] = p.make(opAt, "", container, term.args[1])
		}
	}
	return p.counterparts[term]
}

// alike reports whether two terms are the same place before and after an update.
func (p *prover) alike(a, b *node) bool { return p.counterpart(a) == b || p.counterpart(b) == a }

// present says that a part of the object, or of the old object, exists.
func (p *prover) present(term *node) *node {
	if term.op == opRoot {
		return p.make(opTest, "present", term)
	}
	return p.and(p.present(term.args[0]), p.contains(term.args[0], term.args[1]))
}

// demand returns what a rule asks of a term that is present.
func (p *prover) demand(rule apiextensionsv1.ValidationRule, self *node, old bool) (*node, bool) {
	parsed := p.parse(rule.Rule)
	if parsed == nil {
		return nil, false
	}
	t := &translator{prover: p, old: old, variables: map[string]result{}}
	t.variables["self"] = result{term: t.read(self), ok: p.readable(t.read(self))}
	applies := p.yes
	if parsed.transition {
		previous := p.counterpart(self)
		if previous == nil {
			return nil, false
		}
		oldSelf := result{term: t.read(previous), ok: p.readable(t.read(previous))}
		if rule.OptionalOldSelf != nil && *rule.OptionalOldSelf {
			oldSelf.some = p.present(previous)
			oldSelf.ok = p.implies(oldSelf.some, oldSelf.ok)
		} else {
			applies = p.present(previous)
		}
		t.variables["oldSelf"] = oldSelf
	}
	return p.implies(applies, t.test(parsed.expr).yes), !t.unsupported
}

// premise returns what the old schema says of a part of the object, beyond its domain.
func (p *prover) premise(term *node) *node {
	if p.premises[term] == nil {
		parts := []*node{p.distinct(term), p.inherited(term)}
		for _, rule := range term.facts.Rules {
			if f, ok := p.demand(rule, term, true); ok {
				parts = append(parts, f)
			}
		}
		p.premises[term] = p.implies(p.present(term), p.and(parts...))
	}
	return p.premises[term]
}

// distinct says that no two items of a set, or of a list with keys, agree.
func (p *prover) distinct(items *node) *node {
	if items.kind != list || !items.facts.Distinct {
		return p.yes
	}
	i, j := p.fresh(opVariable), p.fresh(opVariable)
	a, b := p.element(items, i), p.element(items, j)
	agree := []*node{}
	if len(items.facts.Keys) == 0 {
		agree = append(agree, p.identical(a, b))
	}
	for _, name := range items.facts.Keys {
		key := p.constant(text, name)
		agree = append(agree, p.contains(a, key), p.contains(b, key), p.identical(p.make(opAt, "", a, key), p.make(opAt, "", b, key)))
	}
	return p.all(items, i, p.all(items, j, p.implies(p.and(agree...), p.equal(i, j))))
}

// identical implies that two terms are the same JSON. Equal durations, timestamps
// and doubles can be spelt in several ways.
func (p *prover) identical(a, b *node) *node {
	if a.doubtful || a.kind != text && a.kind != integer && a.kind != boolean && a.kind != intOrText {
		return p.no
	}
	return p.equal(a, b)
}

// inherited says that a field is unchanged if the object that has it is.
func (p *prover) inherited(field *node) *node {
	if field.op != opAt || field.args[0].kind != object || p.counterpart(field) == nil {
		return p.yes
	}
	// The API server's == unescapes names that were never escaped, and skips them.
	if name, _ := field.args[1].constant.(string); strings.Contains(name, "__") {
		return p.yes
	}
	parent, old := field.args[0], p.counterpart(field)
	return p.implies(p.equal(parent, p.counterpart(parent)), p.and(p.contains(old.args[0], old.args[1]), p.equal(field, old)))
}

// A parsedRule has its macros as calls, which says more than their expansions do.
type parsedRule struct {
	expr       ast.Expr
	transition bool
}

// parse returns nil for a rule that does not parse.
func (p *prover) parse(source string) *parsedRule {
	if parsed, ok := p.rules[source]; ok {
		return parsed
	}
	p.rules[source] = nil
	p.spend(parseCost * len(source))
	if p.spent() {
		return nil
	}
	grammar, err := parser.NewParser(parser.EnableOptionalSyntax(true))
	if err != nil {
		return nil
	}
	tree, issues := grammar.Parse(common.NewTextSource(source))
	if len(issues.GetErrors()) > 0 {
		return nil
	}
	parsed := &parsedRule{expr: tree.Expr()}
	ast.PreOrderVisit(parsed.expr, ast.NewExprVisitor(func(e ast.Expr) {
		parsed.transition = parsed.transition || e.AsIdent() == "oldSelf"
	}))
	p.rules[source] = parsed
	return parsed
}
