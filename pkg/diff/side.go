package diff

import (
	"cmp"

	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// A side is one schema's node for some place in an object, with what it inherits.
// Its props are nil where the schema prunes whatever is there.
type side struct {
	*props
	// open is set where fields that the node does not name are kept.
	open bool
	// resource is set where apiVersion, kind and metadata are kept, named or not.
	resource bool
	// metadata is set for the metadata of a resource.
	metadata bool
}

// What the API server assumes where a schema says nothing.
var (
	anything  = side{props: &props{Nullable: true}, open: true}
	anyScalar = side{props: &props{Nullable: true}}
	anyString = side{props: &props{Type: "string"}}
	anyObject = &props{Type: "object"}
)

func sideOf(p *props, open bool) side {
	return side{props: p, open: open || crd.IsOpen(p), resource: p.XEmbeddedResource}
}

func rootOf(v *version, open bool) side {
	root := side{props: anyObject, open: true}
	if declared := crd.Schema(v, nil); declared != nil {
		root = sideOf(declared, open)
	}
	root.resource = true
	return root
}

func (s side) declares(name string) bool {
	_, ok := s.Properties[name]
	return ok
}

func (s side) field(name string) side {
	if s.props == nil || s.kinds()&objects == 0 {
		return side{}
	}
	var declared *props
	if property, ok := s.Properties[name]; ok {
		declared = &property
	}
	switch {
	case s.resource && name == "metadata":
		return side{props: cmp.Or(declared, anyObject), open: true, metadata: true}
	case declared != nil:
		return sideOf(declared, false)
	case s.resource && (name == "apiVersion" || name == "kind"),
		s.metadata && (name == "name" || name == "generateName" || name == "namespace"):
		return anyString
	default:
		return s.others()
	}
}

// others is the side of the keys that the node does not name.
func (s side) others() side {
	switch values := s.AdditionalProperties; {
	case s.kinds()&objects == 0:
		return side{}
	case values != nil && values.Schema != nil:
		return sideOf(values.Schema, false)
	case values != nil && values.Allows:
		return anyScalar
	case values == nil && s.open:
		return anything
	default:
		return side{}
	}
}

func (s side) items() side {
	switch {
	case s.kinds()&lists == 0:
		return side{}
	case s.Items != nil && s.Items.Schema != nil:
		return sideOf(s.Items.Schema, s.open)
	case s.open:
		return anything
	default:
		return anyScalar
	}
}

func (s side) below(step fieldpath.Step) side {
	switch name, isField := step.Name(); {
	case s.props == nil:
		return side{}
	case isField:
		return s.field(name)
	case step == fieldpath.Items:
		return s.items()
	default:
		return s.others()
	}
}

// isAssumed reports whether the node stands for values at any depth.
func (s side) isAssumed() bool { return s.props == anything.props || s.props == anyScalar.props }

// kinds is a set of JSON types.
type kinds uint8

const (
	booleans kinds = 1 << iota
	integers
	fractions
	texts
	lists
	objects

	numbers  = integers | fractions
	allKinds = booleans | numbers | texts | lists | objects
)

func (s side) kinds() kinds { return kindsOf(s.props) }

func kindsOf(p *props) kinds {
	if p.XIntOrString {
		return integers | texts
	}
	switch p.Type {
	case "boolean":
		return booleans
	case "integer":
		return integers
	case "number":
		return numbers
	case "string":
		return texts
	case "array":
		return lists
	case "object":
		return objects
	default:
		return allKinds
	}
}

func (s side) typeName() string { return cmp.Or(crd.Type(s.props), "any") }
