package diff

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/schema"
)

// maxRange is the widest range of integers that is tried one by one.
const maxRange = 128

// A valueSet is every value that can be at a place, or nil if they are too many.
type valueSet struct{ values []any }

// finite returns every possible value, where those are few enough to try each
// with the API server's own validation. Otherwise it is nil.
func (k known) finite() []any {
	p := k.at
	if p.valueSet == nil {
		p.valueSet = &valueSet{p.listValues()}
	}
	values := p.valueSet.values
	for _, fact := range k.facts[1:] {
		if values == nil {
			values = p.members(fact.Enum)
		}
		values = accepted(fact, values)
	}
	return values
}

func (p *place) listValues() []any {
	old := *p.old.props
	var values []any
	switch {
	case p.gained && p.old.kinds()&(lists|objects) == 0:
		return []any{schema.ValueOf(old.Default)}
	case len(p.gains) > 0:
		return nil
	case len(old.Enum) > 0:
		values, old.Enum = p.members(old.Enum), nil
		return accepted(&old, values)
	case p.old.kinds() == booleans:
		values = []any{false, true}
	case p.old.kinds() == integers:
		lo, hi := p.known().interval()
		if !(hi.Value-lo.Value < maxRange) || max(-lo.Value, hi.Value) > maxExactInteger {
			return nil
		}
		for n := int64(lo.Value); n <= int64(hi.Value); n++ {
			values = append(values, n)
		}
	default:
		return nil
	}
	if old.Nullable {
		values = append(values, nil)
	}
	return accepted(&old, values)
}

// members returns the values here that pass an enum, or nil if more do than it
// lists. The API server converts a value to each member's type before it
// compares, so that 1.5 passes for 1, and 97 for "a".
func (p *place) members(enum []apiextensionsv1.JSON) (values []any) {
	if len(p.gains) > 0 {
		return nil
	}
	for i := range enum {
		value := schema.ValueOf(&enum[i])
		s, _ := value.(string)
		if kindOfValue(value) == integers && p.old.kinds()&fractions != 0 || utf8.RuneCountInString(s) == 1 && p.old.kinds()&integers != 0 {
			return nil
		}
		if value != nil {
			values = append(values, value)
		}
	}
	return values
}

// proveEnum is for values that finite cannot list.
func (k known) proveEnum(s *props) proof {
	for _, fact := range k.facts {
		if len(fact.Enum) > 0 && len(k.at.gains) == 0 && len(missing(canonicalAll(fact.Enum), canonicalAll(s.Enum))) == 0 {
			return proved
		}
	}
	if all := k.strings(); k.kinds() != texts || k.at.old.Nullable || len(all.Patterns) == 0 && all.MaxLength > 0 {
		return refuted
	}
	// The enum is a language too, which may hold all that the patterns allow.
	words := []string{`[^\s\S]`}
	for i := range s.Enum {
		if word, ok := schema.ValueOf(&s.Enum[i]).(string); ok {
			words = append(words, regexp.QuoteMeta(word))
		}
	}
	return k.provePattern(&props{Pattern: "^(?:" + strings.Join(words, "|") + ")$"})
}

// accepted drops the values that a schema surely rejects. A value that cannot
// be created may yet be reached by an update, so rules about those are left out.
func accepted(s *props, values []any) []any {
	if values == nil {
		return nil
	}
	plain := *s
	plain.XValidations = slices.DeleteFunc(slices.Clone(s.XValidations), isTransition)
	compiled, err := schema.CompileValue(&plain)
	if err != nil {
		return values
	}
	kept := slices.DeleteFunc(slices.Clone(values), func(value any) bool { return !compiled.Accepts(value) })
	if len(kept) == 0 && len(plain.XValidations) > 0 {
		return values // More likely, a rule does not compile.
	}
	return kept
}

// tryEach proves a schema by trying each value.
func tryEach(s *props, values []any) proof {
	if len(s.Enum) > 0 {
		// The validator would search the list for each value.
		encoded := make([]string, len(values))
		for i, value := range values {
			encoded[i] = encode(value)
		}
		// A null passes no enum, not even one that lists it.
		if lost := missing(encoded, missing(canonicalAll(s.Enum), []string{"null"})); len(lost) > 0 {
			return rejects(lost...)
		}
		rest := *s
		rest.Enum = nil
		s = &rest
	}
	compiled, err := schema.CompileValue(s)
	if err != nil {
		return unproved
	}
	var lost []string
	for _, value := range values {
		if !compiled.Accepts(value) {
			lost = append(lost, encode(value))
		}
	}
	if len(lost) > 0 {
		return rejects(lost...)
	}
	return proved
}
