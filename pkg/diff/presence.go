package diff

import (
	"slices"
	"strings"

	apiservercel "k8s.io/apiserver/pkg/cel"
)

// This file puts into CEL the subschemas that only ask which fields are set,
// so that they and rules can prove each other.

// oldRules returns the old rules here, with those that the old combinations amount to.
func (p *place) oldRules() []rule {
	if p.rules == nil {
		rules := slices.Clip([]rule(p.old.XValidations))
		for _, fact := range p.known().facts {
			for _, part := range []*props{{AnyOf: fact.AnyOf}, {OneOf: fact.OneOf}, {Not: fact.Not}} {
				if !isCombined(part) || p.disturbs(part) {
					continue
				}
				if expression := p.presenceRule(part); expression != "" {
					rules = append(rules, rule{Rule: expression})
				}
			}
		}
		p.rules = &rules
	}
	return *p.rules
}

func isCombined(s *props) bool { return len(s.AllOf)+len(s.AnyOf)+len(s.OneOf) > 0 || s.Not != nil }

// presenceRule returns an expression that is true just where the object here
// passes the subschema s, or "" if s asks for more than fields to be set.
func (p *place) presenceRule(s *props) string {
	if p.old.kinds() != objects || !asksOnlyPresence(*s) {
		return ""
	}
	terms := []string{"true"}
	for _, name := range s.Required {
		if !p.field(name).isPlainlySet() {
			return ""
		}
		terms = append(terms, p.has(name))
	}
	combine := func(branches []props, before, between, after string) {
		parts := make([]string, len(branches))
		for i := range branches {
			parts[i] = p.presenceRule(&branches[i])
		}
		if slices.Contains(parts, "") {
			terms = append(terms, "")
		} else if len(parts) > 0 {
			terms = append(terms, before+strings.Join(parts, between)+after)
		}
	}
	combine(s.AllOf, "", " && ", "")
	combine(s.AnyOf, "(", " || ", ")")
	combine(s.OneOf, "[", ", ", "].exists_one(passed, passed)")
	if s.Not != nil {
		combine([]props{*s.Not}, "!(", "", ")")
	}
	if slices.Contains(terms, "") {
		return ""
	}
	return strings.Join(terms, " && ")
}

// asksOnlyPresence looks at one node, and not at its branches.
func asksOnlyPresence(s props) bool {
	for _, property := range s.Properties {
		if !sameSchema(&property, &props{}) {
			return false
		}
	}
	s.Required, s.Properties, s.AllOf, s.AnyOf, s.OneOf, s.Not = nil, nil, nil, nil, nil, nil
	return sameSchema(&s, &props{})
}

// isPlainlySet reports whether has() and required agree on a field. To has(), a
// null is absent, and a formatted string that does not parse is an error.
func (p *place) isPlainlySet() bool {
	return p.old.props == nil || p.now.props != nil && !p.old.Nullable && celFormat(p.now.props) == ""
}

// has returns the test for a field of the object here, or "" if CEL cannot select it.
func (p *place) has(name string) string {
	escaped, ok := apiservercel.Escape(name)
	if !ok || escaped != name && p.now.AdditionalProperties != nil { // A map's keys are not escaped.
		return ""
	}
	return "has(self." + escaped + ")"
}
