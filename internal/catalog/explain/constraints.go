package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/crdpm/crdpm/internal/schema/crd"
)

func constraintsOf(p *props, prefix string) (all []string) {
	add := func(holds bool, format string, args ...any) {
		if holds {
			all = append(all, prefix+fmt.Sprintf(format, args...))
		}
	}
	size := func(least, most *int64, unit string) {
		add(ptr.Deref(least, 0) > 0 && most != nil, "%d to %d %s", ptr.Deref(least, 0), ptr.Deref(most, 0), unit)
		add(ptr.Deref(least, 0) > 0 && most == nil, "%d or more %s", ptr.Deref(least, 0), unit)
		add(ptr.Deref(least, 0) == 0 && most != nil, "up to %d %s", ptr.Deref(most, 0), unit)
	}
	bound := func(value *float64, exclusive bool, sign string) {
		add(value != nil && exclusive, "%s %.15g", sign, ptr.Deref(value, 0))
		add(value != nil && !exclusive, "%s= %.15g", sign, ptr.Deref(value, 0))
	}
	add(p.Format != "", "format %s", p.Format)
	bound(p.Minimum, p.ExclusiveMinimum, ">")
	bound(p.Maximum, p.ExclusiveMaximum, "<")
	add(p.MultipleOf != nil, "a multiple of %g", ptr.Deref(p.MultipleOf, 0))
	size(p.MinLength, p.MaxLength, "characters")
	size(p.MinItems, p.MaxItems, "items")
	size(p.MinProperties, p.MaxProperties, "keys")
	add(p.Pattern != "", "matches %s", p.Pattern)
	add(p.Nullable, "may be null")
	add(ptr.Deref(p.XListType, "") == "set", "no item twice")
	add(len(p.XListMapKeys) > 0, "unique by %s", strings.Join(p.XListMapKeys, ", "))
	add(crd.IsOpen(p), "keeps unknown fields")
	add(p.XEmbeddedResource, "is a Kubernetes object, with apiVersion and kind")
	for _, combination := range combinationsOf(p) {
		add(true, "%s", combination)
	}
	for _, rule := range p.XValidations {
		add(true, "%s", strings.Join(strings.Fields(cmp.Or(rule.Message, rule.Rule)), " "))
	}
	return all
}

// combinationsOf words oneOf and its like, as in "exactly one (oneOf): has path | has url".
func combinationsOf(p *props) (all []string) {
	add := func(label string, branches ...props) {
		if len(branches) == 0 {
			return
		}
		words := make([]string, len(branches))
		for i := range branches {
			words[i] = demandsOf(&branches[i])
		}
		all = append(all, label+": "+strings.Join(words, " | "))
	}
	add("exactly one (oneOf)", p.OneOf...)
	// An int-or-string repeats its type there.
	if !p.XIntOrString || !slices.ContainsFunc(p.AnyOf, func(branch props) bool { return branch.Type != "" }) {
		add("at least one (anyOf)", p.AnyOf...)
	}
	add("all (allOf)", p.AllOf...)
	if p.Not != nil {
		add("not", *p.Not)
	}
	return all
}

// demandsOf words one branch of a combination.
func demandsOf(p *props) string {
	var demands []string
	if p.Type != "" {
		demands = append(demands, p.Type)
	}
	for _, name := range p.Required {
		demands = append(demands, "has "+name)
	}
	if len(p.Enum) > 0 {
		values := make([]string, len(p.Enum))
		for i, value := range p.Enum {
			values[i] = cmp.Or(string(value.Raw), "null")
		}
		demands = append(demands, "is "+strings.Join(values, " or "))
	}
	plain := *p
	plain.OneOf, plain.AnyOf, plain.AllOf, plain.Not = nil, nil, nil, nil
	demands = append(demands, constraintsOf(&plain, "")...)
	for _, combination := range combinationsOf(p) {
		demands = append(demands, "("+combination+")")
	}
	for step, child := range crd.Children(p) {
		if demand := demandsOf(child); demand != anything {
			name, _ := step.Name()
			demands = append(demands, cmp.Or(name, "each")+" "+demand)
		}
	}
	return cmp.Or(strings.Join(demands, ", "), anything)
}

const anything = "anything"
