package celproof

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/crdpm/crdpm/internal/proof/pattern"
)

// A domain holds every value that a term can have. Each part binds only the
// values of its type. Its slices are shared, and never changed.
type domain struct {
	// values lists them all, as constants, unless it is nil.
	values   []any
	excluded []any
	// integral is set if every number is an integer.
	integral   bool
	span, size interval
	// A string matches all that is wanted, and nothing that is unwanted.
	wanted, unwanted []string
}

var anything = domain{span: everything, size: naturals}

// maxSize is more than any string, list or map can hold: the API server takes requests of a few megabytes.
const maxSize = 1 << 32

// domainOf returns what the schema alone says of a term.
func (p *prover) domainOf(term *node) domain {
	d, ok := p.domains[term]
	if !ok {
		d = p.tighten(p.derive(term, p.domainOf), term.kind)
		p.domains[term] = d
	}
	return d
}

// derive returns the domain of a term, given those of its operands.
func (p *prover) derive(term *node, of func(*node) domain) domain {
	d := anything
	switch {
	case term.op == opConst:
		d.values = []any{term.constant}
	case term.op == opVariable, term.op == opPosition:
		d.span = naturals
	case term.op == opSize:
		d.span = of(term.args[0]).size.meet(between(0, maxSize))
	case term.op == opView:
		d.size = of(term.args[0]).size.hull(between(0, 0))
	case term.op == opIf:
		d.span = of(term.args[1]).span.hull(of(term.args[2]).span)
	case term.op == opCall && term.kind == integer && isArithmetic(term.name):
		var operands []interval
		for _, arg := range term.args {
			operands = append(operands, of(arg).span.whole())
		}
		d.span = arithmetic(term.name, operands)
	case term.facts != nil:
		d = p.declared(term.facts, term.kind)
	}
	if term.kind == boolean && d.values == nil {
		d.values = []any{false, true}
	}
	d.integral = term.kind == integer
	return d
}

func (p *prover) declared(f *Facts, k kind) domain {
	d := anything
	if k.numeric() {
		// CEL may round a large integer onto a bound that the schema excludes.
		d.span = interval{f.Min, f.Max}
		d.span.lo.Exclusive = f.Min.Exclusive && math.Abs(f.Min.Value) < maxExact
		d.span.hi.Exclusive = f.Max.Exclusive && math.Abs(f.Max.Value) < maxExact
	}
	if k == text || k == list || k == mapping {
		d.size = between(float64(f.MinSize), float64(f.MaxSize)).whole()
	}
	if k == text {
		d.wanted = f.Patterns
	}
	if k.scalar() && k != duration && k != encoded {
		d.values = constants(f.Enum)
	}
	return d
}

// constants returns nil unless each of the values is exactly a constant.
func constants(enum []any) []any {
	var values []any
	for _, value := range enum {
		if n, ok := value.(int64); ok {
			value = float64(n)
		}
		switch v := value.(type) {
		case bool, string:
		case float64:
			if math.Abs(v) >= maxExact {
				return nil
			}
		default:
			return nil
		}
		values = append(values, value)
	}
	return values
}

func (d domain) meet(e domain) domain {
	if d.values == nil {
		d.values = e.values
	} else if e.values != nil {
		d.values = keep(d.values, func(v any) bool { return slices.Contains(e.values, v) })
	}
	d.excluded = union(d.excluded, e.excluded)
	d.wanted = union(d.wanted, e.wanted)
	d.unwanted = union(d.unwanted, e.unwanted)
	d.integral = d.integral || e.integral
	d.span = d.span.meet(e.span)
	d.size = d.size.meet(e.size)
	return d
}

// keep never returns nil.
func keep(values []any, wanted func(any) bool) []any {
	return slices.DeleteFunc(append([]any{}, values...), func(v any) bool { return !wanted(v) })
}

func union[T comparable](a, b []T) []T {
	for _, item := range b {
		if !slices.Contains(a, item) {
			a = append(slices.Clip(a), item)
		}
	}
	return a
}

// tighten lets the parts of a domain narrow each other.
func (p *prover) tighten(d domain, k kind) domain {
	p.spend(1 + (1+len(d.values))*(1+len(d.excluded)))
	for _, value := range d.excluded {
		if n, ok := value.(float64); ok {
			d.span = d.span.without(n)
		}
	}
	d.size = d.size.whole()
	if d.integral {
		d.span = d.span.whole()
	}
	if d.values == nil {
		return d
	}
	d.values = keep(d.values, func(v any) bool { return p.admits(d, v) })
	span, size := between(math.Inf(1), math.Inf(-1)), between(math.Inf(1), math.Inf(-1))
	for _, value := range d.values {
		switch v := value.(type) {
		case float64:
			span = span.hull(between(v, v))
		case string:
			size = size.hull(between(length(v), length(v)))
		}
	}
	if !span.empty() && (k.numeric() || k == duration) {
		d.span = span
	}
	if !size.empty() && k == text {
		d.size = size
	}
	return d
}

func length(s string) float64 { return float64(utf8.RuneCountInString(s)) }

func (p *prover) admits(d domain, value any) bool {
	if slices.Contains(d.excluded, value) {
		return false
	}
	switch v := value.(type) {
	case float64:
		return d.span.has(v) && (!d.integral || v == math.Trunc(v))
	case string:
		return d.size.has(length(v)) &&
			!slices.ContainsFunc(d.wanted, func(expression string) bool { return p.matches(expression, v, false) }) &&
			!slices.ContainsFunc(d.unwanted, func(expression string) bool { return p.matches(expression, v, true) })
	}
	return true
}

// matches reports whether the pattern compiles, and gives the string that verdict.
func (p *prover) matches(expression, s string, verdict bool) bool {
	re, ok := p.regexps[expression]
	p.spend(1 + len(s)*(1+len(expression)/64))
	if p.spent() {
		return false
	}
	if !ok {
		p.spend(parseCost * len(expression))
		re, _ = regexp.Compile(expression) // One that does not compile says nothing.
		p.regexps[expression] = re
	}
	return re != nil && re.MatchString(s) == verdict
}

func (d domain) plainlyEmpty() bool {
	return d.values != nil && len(d.values) == 0 || d.span.empty() || d.size.empty()
}

// noString reports whether the patterns and the sizes leave no string.
func (p *prover) noString(d domain) bool {
	if d.values != nil || len(d.wanted)+len(d.unwanted) == 0 {
		return false
	}
	alternatives := []string{`[^\s\S]`}
	for _, expression := range d.unwanted {
		alternatives = append(alternatives, "(?:"+expression+")")
	}
	for _, value := range d.excluded {
		if s, ok := value.(string); ok {
			alternatives = append(alternatives, "^"+regexp.QuoteMeta(s)+"$")
		}
	}
	all := pattern.Strings{Patterns: d.wanted, MinLength: int64(d.size.lo.Value), MaxLength: math.MaxInt64}
	ruledOut := strings.Join(alternatives, "|")
	if d.size.hi.Value < maxSize {
		all.MaxLength = int64(d.size.hi.Value)
	}
	question := fmt.Sprintf("%#v %s", all, ruledOut)
	verdict, ok := p.verdicts[question]
	p.spend(len(question) / 16)
	if !ok && !p.spent() {
		var example *string
		verdict = slices.ContainsFunc(d.unwanted, func(expression string) bool { return slices.Contains(d.wanted, expression) })
		if !verdict {
			verdict, example = all.Match(ruledOut)
		}
		p.spend(patternCost)
		if !verdict && example == nil {
			p.spend(undecidedCost)
		}
		p.verdicts[question] = verdict
	}
	return verdict
}
