package diff

import (
	"math"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/proof/celproof"
	"github.com/crdpm/crdpm/internal/proof/pattern"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// known is what is known of the values at a place, as the new schema comes to
// validate them: old values, with the fields that they gain.
type known struct {
	at *place
	// facts are schemas that every such value passes. The first is the old node.
	facts []*props
	// budget is the work left for the proof at hand, which all its parts share.
	budget *int
	// split is set within one case of the old node's anyOf or oneOf.
	split bool
}

// proofBudget bounds the subschemas that one proof about allOf, anyOf, oneOf and not may look at.
const proofBudget = 20_000

func (p *place) known() known {
	k := known{at: p, facts: []*props{p.old.props}, budget: new(proofBudget)}
	for i := range p.old.AllOf {
		k = k.assuming(&p.old.AllOf[i])
	}
	return k
}

// assuming adds a schema that old values pass, unless what they gain could change that.
func (k known) assuming(fact *props) known {
	if k.at.disturbs(fact) {
		return k
	}
	k.facts = append(slices.Clip(k.facts), fact)
	for i := range fact.AllOf {
		k = k.assuming(&fact.AllOf[i])
	}
	return k
}

// disturbs reports whether a subschema of allOf, anyOf, oneOf or not could notice a gained field.
func (p *place) disturbs(s *props) bool {
	if len(p.gains) == 0 {
		return false
	}
	if s.MinProperties != nil || s.MaxProperties != nil ||
		slices.ContainsFunc(s.Required, func(name string) bool { return p.gains[name] }) ||
		slices.ContainsFunc(canonicalAll(s.Enum), func(value string) bool { return value[0] == '{' || value[0] == '[' }) {
		return true
	}
	for step, child := range crd.Children(s) {
		if name, named := step.Name(); named && p.gains[name] || p.disturbs(child) {
			return true
		}
	}
	return slices.ContainsFunc(slices.Concat(s.AllOf, s.AnyOf, s.OneOf), func(part props) bool { return p.disturbs(&part) }) ||
		s.Not != nil && p.disturbs(s.Not)
}

// below returns what is known at a child place, given how each fact speaks of it.
func (k known) below(child *place, part func(fact *props) *props) known {
	sub := child.known()
	sub.budget = k.budget
	for _, fact := range k.facts[1:] {
		if s := part(fact); s != nil {
			sub = sub.assuming(s)
		}
	}
	return sub
}

// field returns what is known of a field, which is nothing if it is never set.
func (k known) field(name string) (known, celproof.Presence) {
	presence := k.presence(name)
	if presence == celproof.Never {
		return known{}, presence
	}
	return k.below(k.at.field(name), func(fact *props) *props {
		if property, ok := fact.Properties[name]; ok {
			return &property
		}
		return nil
	}), presence
}

func (k known) presence(name string) celproof.Presence {
	child := k.at.field(name)
	switch {
	case child.old.props == nil || child.now.props == nil:
		return celproof.Never
	case child.gained, child.old.Default != nil && child.now.Default != nil && k.at.now.declares(name),
		k.at.old.resource && (name == "apiVersion" || name == "kind" || name == "metadata" && k.at.parent == nil):
		return celproof.Always
	}
	for _, fact := range k.facts {
		if slices.Contains(fact.Required, name) {
			return celproof.Always
		}
		if fact.Not != nil && sameSchema(fact.Not, &props{Required: []string{name}}) {
			return celproof.Never
		}
	}
	return celproof.Maybe
}

// items returns what is known of a list's items, if there can be any.
func (k known) items() (known, bool) {
	if k.at.items == nil {
		return known{}, false
	}
	return k.below(k.at.items, itemsOf), true
}

func itemsOf(s *props) *props { return crd.Child(s, fieldpath.Items) }

func (k known) kinds() kinds {
	possible := allKinds
	for _, fact := range k.facts {
		possible &= kindsOf(fact)
	}
	if values := k.finite(); values != nil && possible&(possible-1) != 0 {
		var seen kinds
		for _, value := range values {
			seen |= kindOfValue(value)
		}
		possible &= seen
	}
	return possible
}

func kindOfValue(value any) kinds {
	switch value.(type) {
	case nil:
		return 0
	case bool:
		return booleans
	case int64:
		return integers
	case float64:
		return numbers
	case string:
		return texts
	case []any:
		return lists
	default:
		return objects
	}
}

// A span is a range of sizes.
type span struct{ min, max int64 }

func (k known) span(limits func(fact *props) (lo, hi *int64)) span {
	s := span{0, math.MaxInt64}
	for _, fact := range k.facts {
		lo, hi := limits(fact)
		if lo != nil {
			s.min = max(s.min, *lo)
		}
		if hi != nil {
			s.max = min(s.max, *hi)
		}
	}
	return s
}

func lengthLimits(s *props) (lo, hi *int64) {
	format, ok := formatLengths[enforcedFormat(s)]
	if !ok {
		return s.MinLength, s.MaxLength
	}
	return new(max(format.min, ptr.Deref(s.MinLength, 0))), new(min(format.max, ptr.Deref(s.MaxLength, math.MaxInt64)))
}

func itemLimits(s *props) (lo, hi *int64)     { return s.MinItems, s.MaxItems }
func propertyLimits(s *props) (lo, hi *int64) { return s.MinProperties, s.MaxProperties }

func (k known) strings() pattern.Strings {
	lengths := k.span(lengthLimits)
	all := pattern.Strings{MinLength: lengths.min, MaxLength: lengths.max}
	for _, fact := range k.facts {
		if fact.Pattern != "" {
			all.Patterns = append(all.Patterns, fact.Pattern)
		}
	}
	return all
}

func (k known) lengths() span {
	lo, hi := k.strings().Lengths()
	return span{lo, hi}
}

func (k known) itemCounts() span {
	s := k.span(itemLimits)
	if items, ok := k.items(); ok && listType(k.at.old.props) == "set" {
		if values := items.finite(); values != nil {
			s.max = min(s.max, int64(len(values)))
		}
	}
	return s
}

func (k known) propertyCounts() span {
	var always, gained, possible int64
	for name, field := range k.at.fields {
		if field.gained {
			gained++
		}
		if field.old.props != nil {
			possible++
		}
		if k.presence(name) == celproof.Always {
			always++
		}
	}
	s := k.span(propertyLimits)
	s.min = max(s.min+gained, always)
	if s.max < math.MaxInt64-gained {
		s.max += gained
	}
	if k.at.old.others().props == nil && !k.at.old.resource {
		s.max = min(s.max, possible)
	}
	return s
}
