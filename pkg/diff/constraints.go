package diff

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/crdpm/crdpm/internal/proof/celproof"
)

// A proof is the answer to whether every old value passes a constraint.
type proof struct {
	holds bool
	// undecided is set where it may hold all the same.
	undecided bool
	// rejected are old values that fail it, as JSON.
	rejected []string
}

var (
	proved   = proof{holds: true}
	refuted  = proof{}
	unproved = proof{undecided: true}
)

func rejects(values ...string) proof { return proof{rejected: values} }

func provedIf(holds bool) proof { return proof{holds: holds} }

// A constraint is a keyword that only narrows the values that a schema accepts.
type constraint struct {
	typ     Type
	keyword string
	// value is the keyword's value as text, equal where the meaning plainly is, and "" if it is not set.
	value func(*props) string
	// alone is a schema with nothing but this keyword.
	alone func(*props) *props
	prove func(known, *props) proof
	// rule, if set, says the same of a place in CEL, since an old rule may have
	// promised it. It returns "" if it cannot.
	rule func(*place, *props) string
}

// constraints is a function because proofs about subschemas come back to it.
func constraints() []constraint {
	return []constraint{
		{
			typ: EnumChanged, keyword: "enum",
			value: func(s *props) string {
				return strings.Join(slices.Compact(slices.Sorted(slices.Values(canonicalAll(s.Enum)))), ", ")
			},
			alone: func(s *props) *props { return &props{Enum: s.Enum} },
			prove: known.proveEnum,
			rule:  func(_ *place, s *props) string { return "self in [" + strings.Join(canonicalAll(s.Enum), ", ") + "]" },
		},
		{
			typ: FormatChanged, keyword: "format",
			value: func(s *props) string { return s.Format },
			alone: func(s *props) *props { return &props{Type: s.Type, Nullable: true, Format: s.Format} },
			prove: known.proveFormat,
		},
		{
			typ: PatternChanged, keyword: "pattern",
			value: func(s *props) string { return s.Pattern },
			alone: func(s *props) *props { return &props{Pattern: s.Pattern} },
			prove: known.provePattern,
			rule:  func(_ *place, s *props) string { return "self.matches(" + strconv.QuoteToASCII(s.Pattern) + ")" },
		},
		{
			typ: BoundChanged, keyword: "minimum",
			value: func(s *props) string { return comparison(">", s.Minimum, s.ExclusiveMinimum) },
			alone: func(s *props) *props { return &props{Minimum: s.Minimum, ExclusiveMinimum: s.ExclusiveMinimum} },
			prove: known.proveRange,
			rule:  func(_ *place, s *props) string { return boundRule(">", s.Minimum, s.ExclusiveMinimum) },
		},
		{
			typ: BoundChanged, keyword: "maximum",
			value: func(s *props) string { return comparison("<", s.Maximum, s.ExclusiveMaximum) },
			alone: func(s *props) *props { return &props{Maximum: s.Maximum, ExclusiveMaximum: s.ExclusiveMaximum} },
			prove: known.proveRange,
			rule:  func(_ *place, s *props) string { return boundRule("<", s.Maximum, s.ExclusiveMaximum) },
		},
		{
			typ: BoundChanged, keyword: "multipleOf",
			value: func(s *props) string { return strings.TrimSpace(comparison("", s.MultipleOf, true)) },
			alone: func(s *props) *props { return &props{MultipleOf: s.MultipleOf} },
			prove: known.proveMultiple,
		},
		sizeLimit("minLength", texts, known.lengths, func(s *props) **int64 { return &s.MinLength }),
		sizeLimit("maxLength", texts, known.lengths, func(s *props) **int64 { return &s.MaxLength }),
		sizeLimit("minItems", lists, known.itemCounts, func(s *props) **int64 { return &s.MinItems }),
		sizeLimit("maxItems", lists, known.itemCounts, func(s *props) **int64 { return &s.MaxItems }),
		sizeLimit("minProperties", objects, known.propertyCounts, func(s *props) **int64 { return &s.MinProperties }),
		sizeLimit("maxProperties", objects, known.propertyCounts, func(s *props) **int64 { return &s.MaxProperties }),
		combination("allOf", func(s *props) *props { return &props{AllOf: s.AllOf} }, known.proveAllOf),
		combination("anyOf", func(s *props) *props { return &props{AnyOf: s.AnyOf} }, known.proveAnyOf),
		combination("oneOf", func(s *props) *props { return &props{OneOf: s.OneOf} }, known.proveOneOf),
		combination("not", func(s *props) *props { return &props{Not: s.Not} }, known.proveNot),
	}
}

var allConstraints []constraint

func init() { allConstraints = constraints() }

func comparison(operator string, n *float64, exclusive bool) string {
	if n == nil {
		return ""
	}
	if !exclusive {
		operator += "="
	}
	return operator + " " + number(*n)
}

// boundRule minds that the API server holds integers to more than a rule does
// where cutting off the fraction of an exclusive bound tightens it.
func boundRule(operator string, n *float64, exclusive bool) string {
	if exclusive && *n != math.Trunc(*n) && (*n > 0) == (operator == "<") {
		return ""
	}
	return "self " + comparison(operator, n, exclusive)
}

func sizeLimit(keyword string, of kinds, sizes func(known) span, field func(*props) **int64) constraint {
	lower := strings.HasPrefix(keyword, "min")
	return constraint{
		typ: BoundChanged, keyword: keyword,
		value: func(s *props) string {
			if *field(s) == nil {
				return ""
			}
			return strconv.FormatInt(**field(s), 10)
		},
		alone: func(s *props) *props {
			var alone props
			*field(&alone) = *field(s)
			return &alone
		},
		prove: func(k known, s *props) proof {
			return provedIf(k.kinds()&of == 0 || lower && sizes(k).min >= **field(s) || !lower && sizes(k).max <= **field(s))
		},
		rule: func(_ *place, s *props) string {
			if lower {
				return fmt.Sprint("self.size() >= ", **field(s))
			}
			return fmt.Sprint("self.size() <= ", **field(s))
		},
	}
}

func (k known) provePattern(s *props) proof {
	if k.kinds()&texts == 0 {
		return proved
	}
	switch all, example := k.strings().Match(s.Pattern); {
	case all:
		return proved
	case example == nil || len(accepted(k.facts[0], []any{*example})) == 0:
		return unproved
	default:
		return rejects(encode(*example))
	}
}

// satisfies proves one keyword of s.
func (k known) satisfies(c *constraint, s *props) proof {
	if values := k.finite(); values != nil {
		return tryEach(c.alone(s), values)
	}
	return c.prove(k, c.alone(s))
}

func (w *walk) compareConstraints(p *place) {
	for i := range allConstraints {
		c := &allConstraints[i]
		old, now := c.value(p.old.props), c.value(p.now.props)
		what := c.describe(old, now)
		switch {
		case old == "" && now == "":
		case now == "":
			w.at(p, Safe, c.typ, "%s", what)
		case old != now:
			w.judge(p, c.typ, what, p.proveConstraint(c))
		case len(p.gains) > 0 && p.disturbs(c.alone(p.now.props)), c.typ == FormatChanged && p.old.Type != p.now.Type:
			// The keyword stays, but what it is asked about does not.
			if result := p.proveConstraint(c); !result.holds {
				w.judge(p, c.typ, c.keyword+" "+quote(now)+" now meets new defaults or another type", result)
			}
		}
	}
}

func (p *place) proveConstraint(c *constraint) proof {
	result := p.known().satisfies(c, p.now.props)
	plain := p.old.Type != "" && !p.doubtful && !p.old.Nullable && celFormat(p.old.props) == ""
	if !result.holds && c.rule != nil && plain && p.promises(c.rule(p, c.alone(p.now.props))) {
		return proved
	}
	return result
}

func (c *constraint) describe(old, now string) string {
	switch {
	case old == "":
		return fmt.Sprintf("%s %s is new", c.keyword, quote(now))
	case now == "":
		return fmt.Sprintf("%s %s is gone", c.keyword, quote(old))
	case c.typ == EnumChanged || c.typ == CombinationChanged:
		return c.keyword + " changes"
	default:
		return fmt.Sprintf("%s changes from %s to %s", c.keyword, quote(old), quote(now))
	}
}

// judge reports a change as safe or breaking, by its proof.
func (w *walk) judge(p *place, typ Type, what string, result proof) {
	switch result = p.confirm(result); {
	case result.holds:
		w.at(p, Safe, typ, "%s, and every old value passes", what)
	case result.undecided && result.rejected != nil:
		w.at(p, Breaking, typ, "%s, and it is unproved that no old object holds %s", what, quoteAll(result.rejected)).Unproved = true
	case result.undecided:
		w.at(p, Breaking, typ, "%s, and it is unproved that every old value passes", what).Unproved = true
	case result.rejected != nil:
		w.at(p, Breaking, typ, "%s, and rejects %s", what, quoteAll(result.rejected))
	default:
		w.at(p, Breaking, typ, "%s, and rejects values that were valid", what)
	}
}

func (w *walk) compareRequired(p *place) {
	for _, name := range missing(p.now.Required, p.old.Required) {
		switch k, field := p.known(), p.field(name); {
		case k.presence(name) == celproof.Always || k.entails(&props{Required: []string{name}}) || p.promises(p.has(name)):
			w.at(field, Safe, RequiredChanged, "the field is now required, and no object can lack it")
		case field.old.props != nil && (p.old.MinProperties != nil || field.obscuredAbove()):
			w.at(field, Breaking, RequiredChanged,
				"the field is now required, and it is unproved that every old object has it").Unproved = true
		default:
			w.at(field, Breaking, RequiredChanged, "the field is now required, so objects without it are rejected")
		}
	}
	for _, name := range missing(p.old.Required, p.now.Required) {
		if field := p.field(name); field.now.props != nil {
			w.at(field, Safe, RequiredChanged, "the field is no longer required")
		}
	}
}
