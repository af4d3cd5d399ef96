package diff

import (
	"slices"
	"strings"

	apiservercel "k8s.io/apiserver/pkg/cel"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// Proofs work on a superset of the old values, so one that fails does not yet
// show that a valid value is rejected. This file decides when that may be said.

// confirm makes a failed proof undecided unless the old schema surely accepted what fails.
func (p *place) confirm(result proof) proof {
	if result.holds || result.undecided {
		return result
	}
	if result.rejected == nil {
		return proof{undecided: p.obscured() || p.obscuredAbove()}
	}
	if len(p.old.XValidations) > 0 {
		old, err := schema.CompileValue(p.old.props)
		result.rejected = slices.DeleteFunc(result.rejected, func(value string) bool {
			return err != nil || !old.Accepts(schema.ValueOf(&jsonValue{Raw: []byte(value)}))
		})
		if len(result.rejected) == 0 {
			return unproved
		}
	}
	result.undecided = p.obscuredAbove()
	return result
}

// obscured reports whether the old node narrows its values in ways that proofs follow only in part.
func (p *place) obscured() bool {
	old := p.old.props
	if slices.ContainsFunc(old.XValidations, bindsCreation) || narrowsByCombination(old) || len(old.Enum) > 0 || old.MultipleOf != nil ||
		p.old.kinds()&texts != 0 && (old.Pattern != "" || enforcedFormat(old) != "") {
		return true
	}
	// Distinct items are only as many as their values or their keys allow.
	return p.items != nil && (listType(old) == "set" && p.items.obscured() ||
		slices.ContainsFunc(listKeys(old), func(name string) bool {
			key := p.items.field(name)
			return key.old.props != nil && key.obscured()
		}))
}

// narrowsByCombination passes over the anyOf that only spells out an int-or-string.
func narrowsByCombination(s *props) bool {
	spelt := &props{AnyOf: []props{{Type: "integer"}, {Type: "string"}}}
	return isCombined(s) && !sameSchema(&props{AllOf: s.AllOf, AnyOf: s.AnyOf, OneOf: s.OneOf, Not: s.Not}, spelt)
}

// bindsCreation reports whether a rule can keep a value from ever being stored.
func bindsCreation(r rule) bool { return !isTransition(r) || conditionOf(r).optionalOldSelf }

// obscuredAbove reports whether a rule, a combination or an enum of an enclosing old node may speak of this place.
func (p *place) obscuredAbove() bool {
	path := p.path()
	for above, depth := p.parent, len(path)-1; above != nil; above, depth = above.parent, depth-1 {
		rest := path[depth:]
		if len(above.old.Enum) > 0 || branchesReach(above.old.props, rest) ||
			slices.ContainsFunc(above.old.XValidations, func(r rule) bool { return bindsCreation(r) && namesAll(r, rest) }) {
			return true
		}
	}
	return false
}

// namesAll reports whether the text of a rule has each field on a path, as it must to select its end.
func namesAll(r rule, path fieldpath.Path) bool {
	return !slices.ContainsFunc(path, func(step fieldpath.Step) bool {
		name, isField := step.Name()
		escaped, ok := apiservercel.Escape(name)
		return isField && !strings.Contains(r.Rule, name) && (!ok || !strings.Contains(r.Rule, escaped))
	})
}

func branchesReach(s *props, path fieldpath.Path) bool {
	return s.Not != nil && reaches(s.Not, path) ||
		slices.ContainsFunc(slices.Concat(s.AllOf, s.AnyOf, s.OneOf), func(branch props) bool { return reaches(&branch, path) })
}

// reaches reports whether a subschema may speak of what is at a path below it.
func reaches(s *props, path fieldpath.Path) bool {
	if len(path) == 0 || len(s.Enum) > 0 || branchesReach(s, path) {
		return true
	}
	name, isField := path[0].Name()
	if !isField {
		return itemsOf(s) != nil && reaches(itemsOf(s), path[1:])
	}
	property, declared := s.Properties[name]
	return declared && reaches(&property, path[1:]) || len(path) == 1 && (s.MinProperties != nil || slices.Contains(s.Required, name))
}
