package diff

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/crdpm/crdpm/internal/proof/celproof"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// This file reasons about allOf, anyOf, oneOf and not. Both entails and
// excludes err towards false, so that each can be used within the other.

func combination(keyword string, alone func(*props) *props, prove func(known, *props) bool) constraint {
	return constraint{
		typ: CombinationChanged, keyword: keyword, alone: alone, rule: (*place).presenceRule,
		value: func(s *props) string {
			if s.AllOf == nil && s.AnyOf == nil && s.OneOf == nil && s.Not == nil {
				return ""
			}
			var keywords map[string]json.RawMessage
			data, _ := json.Marshal(normalized(alone(s))) // It came from JSON.
			_ = json.Unmarshal(data, &keywords)
			return string(keywords[keyword])
		},
		prove: func(k known, s *props) proof {
			if prove(k, s) || k.inEachCase(func(k known) bool { return prove(k, s) }) {
				return proved
			}
			return unproved
		},
	}
}

// normalized returns a copy of a subschema with its unordered lists sorted.
func normalized(s *props) *props {
	s = s.DeepCopy()
	crd.Edit(s, sortLists)
	return s
}

func sortLists(_ fieldpath.Path, s *props) bool {
	slices.Sort(s.Required)
	slices.SortFunc(s.Enum, func(a, b jsonValue) int { return slices.Compare(a.Raw, b.Raw) })
	crd.Edit(s.Not, sortLists)
	for _, branches := range [][]props{s.AllOf, s.AnyOf, s.OneOf} {
		for i := range branches {
			crd.Edit(&branches[i], sortLists)
		}
		sortByText(branches)
	}
	return true
}

func sortByText(schemas []props) {
	byText := map[string][]props{}
	var keys []string
	for _, s := range schemas {
		data, _ := json.Marshal(s) // It came from JSON.
		byText[string(data)] = append(byText[string(data)], s)
		if len(byText[string(data)]) == 1 {
			keys = append(keys, string(data))
		}
	}
	slices.Sort(keys)
	schemas = schemas[:0]
	for _, key := range keys {
		schemas = append(schemas, byText[key]...)
	}
}

func sameSchema(a, b *props) bool { return reflect.DeepEqual(a, b) }

func (k known) spend() bool {
	*k.budget--
	return *k.budget > 0
}

// inEachCase reports whether a claim holds for each branch of an anyOf or a
// oneOf of the old node. Within a oneOf, the other branches are known to fail.
func (k known) inEachCase(claim func(known) bool) bool {
	if k.split {
		return false
	}
	k.split = true
	old := k.facts[0]
	forAll := func(branches []props, exclusive bool) bool {
		for i := range branches {
			assumed := k.assuming(&branches[i])
			for j := range branches {
				if exclusive && j != i && k.spend() {
					assumed = assumed.assuming(&props{Not: &branches[j]})
				}
			}
			if !k.spend() || !claim(assumed) {
				return false
			}
		}
		return len(branches) > 0
	}
	return forAll(old.AnyOf, false) || forAll(old.OneOf, true)
}

// entails reports whether every value passes the subschema s.
func (k known) entails(s *props) bool {
	if !k.spend() {
		return false
	}
	if slices.ContainsFunc(k.facts[1:], func(fact *props) bool { return sameSchema(fact, s) }) {
		return true
	}
	if values := k.finite(); values != nil {
		return tryEach(s, values).holds
	}
	return k.entailsKeywords(s) || k.inEachCase(func(k known) bool { return k.entails(s) })
}

func (k known) entailsKeywords(s *props) bool {
	if s.Type != "" && (k.at.old.Nullable || k.kinds()&^kindsOf(s) != 0) {
		return false
	}
	for i := range allConstraints {
		if c := &allConstraints[i]; c.value(s) != "" && !k.satisfies(c, s).holds {
			return false
		}
	}
	if items, ok := k.items(); itemsOf(s) != nil && k.kinds()&lists != 0 && (!ok || !items.entails(itemsOf(s))) {
		return false
	}
	if k.kinds()&objects == 0 {
		return true
	}
	for name, property := range s.Properties {
		if field, presence := k.field(name); presence != celproof.Never && !field.entails(&property) {
			return false
		}
	}
	return s.AdditionalProperties == nil &&
		!slices.ContainsFunc(s.Required, func(name string) bool { return k.presence(name) != celproof.Always })
}

func (k known) proveAllOf(s *props) bool {
	return !slices.ContainsFunc(s.AllOf, func(part props) bool { return !k.entails(&part) })
}

func (k known) proveAnyOf(s *props) bool {
	var covered kinds
	for i := range s.AnyOf {
		branch := &s.AnyOf[i]
		if k.entails(branch) {
			return true
		}
		if branch.Type != "" && sameSchema(branch, &props{Type: branch.Type}) {
			covered |= kindsOf(branch) // This is how an int-or-string is spelt.
		}
	}
	return k.kinds()&^covered == 0
}

func (k known) proveOneOf(s *props) bool {
	passed := 0
	for i := range s.OneOf {
		if k.entails(&s.OneOf[i]) {
			passed++
		} else if !k.excludes(&s.OneOf[i]) {
			return false
		}
	}
	return passed == 1
}

func (k known) proveNot(s *props) bool { return k.excludes(s.Not) }

// excludes reports whether no value other than null passes the subschema s.
func (k known) excludes(s *props) bool {
	if !k.spend() {
		return false
	}
	if values := k.finite(); values != nil {
		return len(accepted(s, values)) == 0
	}
	// Whatever passes s would pass something that is known to fail.
	for _, fact := range k.facts {
		if fact.Not != nil && !k.at.disturbs(fact.Not) && !k.at.disturbs(s) &&
			(sameSchema(fact.Not, s) || k.assuming(s).entails(fact.Not)) {
			return true
		}
	}
	excludesAll := func(branches []props) bool {
		return len(branches) > 0 && !slices.ContainsFunc(branches, func(branch props) bool { return !k.excludes(&branch) })
	}
	return k.excludesByKeyword(s) || excludesAll(s.AnyOf) || excludesAll(s.OneOf) || s.Not != nil && k.entails(s.Not) ||
		slices.ContainsFunc(s.AllOf, func(part props) bool { return k.excludes(&part) })
}

func (k known) excludesByKeyword(s *props) bool {
	if values := k.at.members(s.Enum); values != nil {
		for _, fact := range k.facts {
			values = accepted(fact, values)
		}
		if len(values) == 0 {
			return true
		}
	}
	outside := func(have span, lo, hi *int64) bool { return lo != nil && *lo > have.max || hi != nil && *hi < have.min }
	switch k.kinds() {
	case texts:
		return outside(k.lengths(), s.MinLength, s.MaxLength) || s.Pattern != "" && k.strings().Avoid(s.Pattern)
	case lists:
		return outside(k.itemCounts(), s.MinItems, s.MaxItems)
	case integers:
		lo, hi := k.assuming(s).interval()
		return lo.Value > hi.Value
	case objects:
		for name, property := range s.Properties {
			field, presence := k.field(name)
			set := presence == celproof.Always || presence == celproof.Maybe && slices.Contains(s.Required, name)
			if set && !field.at.old.Nullable && field.excludes(&property) {
				return true
			}
		}
		return outside(k.propertyCounts(), s.MinProperties, s.MaxProperties) ||
			slices.ContainsFunc(s.Required, func(name string) bool { return k.presence(name) == celproof.Never })
	default:
		return false
	}
}
