package convert

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/text/suggest"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// Check reports the first rule that does not fit the schemas before and after
// the rules, as an [*Error]. It moves the old schema as the rules move an object,
// so that each sees the result of those before it. A nil version is unknown, and fits all.
func Check(rules []release.Rule, old, now *apiextensionsv1.CustomResourceDefinitionVersion) error {
	shape := rootOf(old).DeepCopy()
	for _, r := range rules {
		moved, depth := descend(shape, r.From)
		if depth < len(r.From) {
			return &Error{r, lacks("the old schema, as the rules before leave it,", moved, r.From, depth)}
		}
		if r.Value != "" {
			moved = anything.props
		}
		value := moved.DeepCopy()
		put(shape, r.From, nil)
		put(shape, r.To, value)
	}
	for i, r := range rules {
		to, _ := Follow(rules[i+1:], r.To)
		place, depth := descend(rootOf(now), to)
		moved, reached := descend(shape, to)
		takenApart := slices.ContainsFunc(rules[i+1:], func(later release.Rule) bool {
			return len(later.From) > len(to) && to.Covers(later.From)
		})
		switch {
		case reached < len(to), depth < len(to) && takenApart:
		case depth < len(to):
			return &Error{r, lacks("the new schema", place, to, depth)}
		default:
			if err := clash(to, moved, place); err != nil {
				return &Error{r, err}
			}
		}
	}
	return nil
}

// Keeps reports whether a version has a place for the field at a path.
func Keeps(v *apiextensionsv1.CustomResourceDefinitionVersion, path fieldpath.Path) bool {
	_, depth := descend(rootOf(v), path)
	return depth == len(path)
}

func rootOf(v *apiextensionsv1.CustomResourceDefinitionVersion) *props {
	return cmp.Or(crd.Schema(v, nil), anything.props)
}

// descend follows a path as far as a schema keeps it, and returns how far that is.
func descend(p *props, path fieldpath.Path) (_ *props, depth int) {
	for depth, step := range path {
		child := placeOf(p, step)
		if child == nil {
			return p, depth
		}
		p = child
	}
	return p, len(path)
}

// placeOf returns the schema by which a step's value is kept, or nil if it is pruned.
func placeOf(p *props, step fieldpath.Step) *props {
	switch child := crd.Child(p, step); {
	case p.XEmbeddedResource && schema.IsEnvelope(step):
		return anything.props
	case child != nil:
		return child
	case crd.IsOpen(p), step != fieldpath.Items && p.AdditionalProperties != nil && p.AdditionalProperties.Allows:
		return anything.props
	}
	return nil
}

// put sets the schema of the field at a path. Nil removes it, and the objects that this leaves empty.
func put(p *props, path fieldpath.Path, value *props) {
	name, named := path[0].Name()
	child := placeOf(p, path[0])
	switch {
	case !named:
		if child != nil && child != anything.props {
			put(child, path[1:], value)
		}
		return
	case len(path) == 1:
		child = value
	case child == nil:
		child = &props{Type: "object"}
		fallthrough
	default:
		child = child.DeepCopy()
		put(child, path[1:], value)
		if child.Type == "object" && len(child.Properties) == 0 && placeOf(child, fieldpath.Values) == nil {
			child = nil
		}
	}
	if child == nil {
		delete(p.Properties, name)
		return
	}
	if p.Properties == nil {
		p.Properties = map[string]props{}
	}
	p.Properties[name] = *child
}

func lacks(schema string, reached *props, path fieldpath.Path, depth int) error {
	name, _ := path[depth].Name()
	meant := fieldpath.Path(nil)
	if nearest, ok := suggest.Nearest(name, slices.Collect(maps.Keys(reached.Properties))); ok {
		meant = path[:depth].Child(fieldpath.Field(nearest))
	} else if reached.Items != nil {
		meant = path[:depth].Child(fieldpath.Items).Child(path[depth])
	}
	if meant == nil {
		return fmt.Errorf("%s has no %s", schema, path[:depth+1])
	}
	return fmt.Errorf("%s has no %s; did you mean %s?", schema, path[:depth+1], meant)
}

// clash finds a value, at a path or below, whose type its new place does not take.
func clash(at fieldpath.Path, moved, place *props) error {
	was, wanted := crd.Type(moved), crd.Type(place)
	widened := was == "integer" && wanted == "number" || place.XIntOrString && (was == "integer" || was == "string")
	if was != "" && wanted != "" && was != wanted && !widened {
		return fmt.Errorf("%s would be of type %s, and the new schema has %s: give the rule a value", at, was, wanted)
	}
	for step := range crd.Children(moved) {
		if below := placeOf(place, step); below != nil {
			if err := clash(at.Child(step), placeOf(moved, step), below); err != nil {
				return err
			}
		}
	}
	return nil
}
