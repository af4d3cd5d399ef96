package diff_test

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type node = apiextensionsv1.JSONSchemaProps

// A generator draws schemas, edits and values from a vocabulary so small that they often meet.
type generator struct{ *rand.Rand }

var (
	someNames   = []string{"a", "b", "c"}
	someStrings = []any{"", "a", "b", "ab", "abc", "1", "12", "A", "1.2.3.4", "2024-01-01"}
	someInts    = []any{int64(-2), int64(-1), int64(0), int64(1), int64(2), int64(3), int64(4), int64(6), int64(1 << 31)}
	someFloats  = []any{-1.5, -0.5, 0.5, 1.25, 1.5, 2.5}
	someRules   = map[string][]string{
		"integer": {"self > 0", "self >= 1", "self != 2", "self < 4", "self % 2 == 0"},
		"number":  {"self > 0", "self < 4"},
		"string":  {"self.size() > 0", "self != 'a'", "self.startsWith('a')", "self.size() < 3", "self.matches('^a')"},
		"array":   {"self.size() > 0", "self.size() <= 2"},
		"object": {"has(self.a)", "!has(self.b)", "has(self.a) || !has(self.c)", "!(has(self.b) && has(self.c))",
			"has(self.a) != has(self.b)", "has(self.a) || has(self.b)"},
	}
)

func pick[T any](g generator, from ...T) T { return from[g.IntN(len(from))] }

func (g generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g generator) names() []string {
	return slices.DeleteFunc(slices.Clone(someNames), func(string) bool { return !g.oneIn(3) })
}

func (g generator) schema(depth int) node {
	s := node{Type: pick(g, []string{"string", "integer", "number", "boolean", "", "array", "object", "object"}[:5+3*min(depth, 1)]...)}
	switch {
	case s.Type == "" && g.oneIn(2):
		s.XIntOrString = true
	case s.Type == "":
		s.XPreserveUnknownFields = new(true)
	case s.Type == "array":
		s.Items = &apiextensionsv1.JSONSchemaPropsOrArray{Schema: new(g.schema(depth - 1))}
	case s.Type == "object" && g.oneIn(4):
		s.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{Allows: true, Schema: new(g.schema(depth - 1))}
	case s.Type == "object":
		s.Properties = map[string]node{}
		for _, name := range someNames[:1+g.IntN(2)] {
			s.Properties[name] = g.schema(depth - 1)
		}
	}
	for range g.IntN(3) {
		g.adjust(&s)
	}
	return s
}

// edit changes one keyword or child somewhere in s.
func (g generator) edit(s *node) {
	switch {
	case len(s.Properties) > 0 && g.oneIn(2):
		name := pick(g, slices.Sorted(maps.Keys(s.Properties))...)
		child := s.Properties[name]
		g.edit(&child)
		s.Properties[name] = child
	case s.Items != nil && g.oneIn(2):
		g.edit(s.Items.Schema)
	case s.AdditionalProperties != nil && g.oneIn(2):
		g.edit(s.AdditionalProperties.Schema)
	case s.Properties != nil && g.oneIn(3):
		if name := pick(g, someNames...); g.oneIn(4) {
			delete(s.Properties, name)
		} else {
			s.Properties[name] = g.schema(1)
		}
	case s.Type == "integer" && g.oneIn(6):
		s.Type = "number"
	case (s.Type == "integer" || s.Type == "string") && g.oneIn(8):
		s.Type, s.XIntOrString = "", true
	case g.oneIn(10):
		*s = g.schema(1)
	default:
		g.adjust(s)
	}
}

func (g generator) adjust(s *node) {
	switch g.IntN(12) {
	case 0:
		s.Nullable = !s.Nullable
	case 1:
		s.Default = pick(g, nil, new(raw(g.value(s))))
	case 2:
		s.XValidations = nil
		if someRules[s.Type] != nil && !g.oneIn(4) {
			s.XValidations = apiextensionsv1.ValidationRules{{Rule: pick(g, someRules[s.Type]...)}}
		}
	case 3:
		switch s.Type {
		case "object":
			s.XPreserveUnknownFields = pick(g, nil, new(true))
		case "array":
			s.XListType = pick(g, nil, new("set"), new("atomic"))
		}
	default:
		g.constrain(s, s, 2)
	}
}

// constrain sets or clears one keyword of into, which is of or within a node of the given shape.
func (g generator) constrain(into, shape *node, depth int) {
	size := pick(g, nil, new(int64(0)), new(int64(1)), new(int64(2)), new(int64(3)))
	limit := pick(g, nil, new(-1.0), new(0.0), new(1.0), new(2.0), new(3.0))
	if shape.Type == "number" && g.oneIn(3) {
		limit = pick(g, new(-1.5), new(0.5), new(1.5))
	}
	branch := func() (b node) {
		g.constrain(&b, shape, depth-1)
		return b
	}
	branches := func(old []node) []node {
		return pick(g, nil, append(slices.Clone(old), branch()), []node{branch(), branch()})
	}

	options := []func(){func() {
		into.Enum = pick(g, nil, append(slices.Clone(into.Enum), raw(g.value(shape)), raw(g.value(shape))))
	}}
	if depth > 0 {
		options = append(options, pick(g,
			func() { into.AllOf = branches(into.AllOf) }, func() { into.AnyOf = branches(into.AnyOf) },
			func() { into.OneOf = branches(into.OneOf) }, func() { into.Not = pick(g, nil, new(branch())) }), func() { into.OneOf = branches(into.OneOf) })
	}
	switch shape.Type {
	case "string":
		options = append(options, func() { into.MinLength = size }, func() { into.MaxLength = size },
			func() { into.Pattern = pick(g, "", "a", "^a", "^[a-c]*$", `^\d+$`, "^.{1,2}$", "^(a|b)$") },
			func() { into.Format = pick(g, "", "ipv4", "date", "password", "colour") })
	case "integer", "number":
		options = append(options, func() { into.Minimum, into.ExclusiveMinimum = limit, limit != nil && g.oneIn(3) },
			func() { into.Maximum, into.ExclusiveMaximum = limit, limit != nil && g.oneIn(3) },
			func() { into.MultipleOf = pick(g, nil, new(1.0), new(2.0), new(4.0), new(0.5)) },
			func() { into.Format = pick(g, "", "int32", "int64") })
	case "array":
		options = append(options, func() { into.MinItems = size }, func() { into.MaxItems = size })
	case "object":
		options = append(options, func() { into.MinProperties = size }, func() { into.MaxProperties = size },
			func() { into.Required = g.names() }, func() { into.Required = []string{pick(g, someNames...)} })
		if into != shape && len(shape.Properties) > 0 {
			options = append(options, func() {
				name, part := pick(g, slices.Sorted(maps.Keys(shape.Properties))...), node{}
				g.constrain(&part, new(shape.Properties[name]), depth-1)
				into.Properties = map[string]node{name: part}
			})
		}
	}
	pick(g, options...)()
}

// value returns something of the schema's shape, which may well fail its constraints.
func (g generator) value(s *node) any {
	switch {
	case s.Nullable && g.oneIn(4):
		return nil
	case s.Type == "string", s.XIntOrString && g.oneIn(2):
		return pick(g, someStrings...)
	case s.Type == "integer", s.XIntOrString, s.Type == "number" && g.oneIn(2):
		return pick(g, someInts...)
	case s.Type == "number":
		return pick(g, someFloats...)
	case s.Type == "boolean":
		return g.oneIn(2)
	case s.Type == "array":
		items := []any{}
		for range g.IntN(4) {
			items = append(items, g.value(s.Items.Schema))
		}
		return items
	case s.Type == "":
		return pick[any](g, "a", int64(1), 0.5, true, []any{"a"}, map[string]any{"a": "a", "c": map[string]any{"b": nil}})
	}
	fields := map[string]any{}
	for _, name := range someNames {
		property, declared := s.Properties[name]
		switch {
		case g.oneIn(3):
		case declared:
			fields[name] = g.value(&property)
		case s.AdditionalProperties != nil:
			fields[name] = g.value(s.AdditionalProperties.Schema)
		case s.XPreserveUnknownFields != nil:
			fields[name] = g.value(&node{Nullable: true})
		}
	}
	return fields
}

func raw(value any) apiextensionsv1.JSON {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return apiextensionsv1.JSON{Raw: data}
}
