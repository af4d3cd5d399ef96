package crd

import (
	"iter"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/pkg/fieldpath"
)

type props = apiextensionsv1.JSONSchemaProps

// Schema returns that of the field at a path of an API version, or nil if it declares none. The nil path is the root.
func Schema(v *apiextensionsv1.CustomResourceDefinitionVersion, path fieldpath.Path) *props {
	if v == nil || v.Schema == nil {
		return nil
	}
	node := v.Schema.OpenAPIV3Schema
	for _, step := range path {
		node = Child(node, step)
	}
	return node
}

// Child returns the node that a step leads to, or nil if there is none. A map declares each of its keys.
func Child(node *props, step fieldpath.Step) *props {
	if node == nil {
		return nil
	}
	if name, named := step.Name(); named {
		if property, declared := node.Properties[name]; declared {
			return &property
		}
	}
	switch {
	case step == fieldpath.Items && node.Items != nil:
		return node.Items.Schema
	case step != fieldpath.Items && node.AdditionalProperties != nil:
		return node.AdditionalProperties.Schema
	}
	return nil
}

// IsOpen reports whether a node keeps the fields that it does not name.
func IsOpen(node *props) bool {
	return node.XPreserveUnknownFields != nil && *node.XPreserveUnknownFields
}

// Type returns the name of a node's type, or "" if it takes any.
func Type(node *props) string {
	if node.XIntOrString {
		return "int-or-string"
	}
	return node.Type
}

// Children yields the nodes just below one: its fields by name, a list's items, and a map's values.
// The branches of allOf, anyOf, oneOf and not declare nothing, and are left out. A field's node is a copy.
func Children(node *props) iter.Seq2[fieldpath.Step, *props] {
	return func(yield func(fieldpath.Step, *props) bool) {
		if node == nil {
			return
		}
		// Most nodes are leaves, for which slices.Sorted would allocate too.
		names := make([]string, 0, len(node.Properties))
		for name := range node.Properties {
			names = append(names, name)
		}
		slices.Sort(names)
		for _, name := range names {
			if !yield(fieldpath.Field(name), new(node.Properties[name])) {
				return
			}
		}
		for _, step := range []fieldpath.Step{fieldpath.Items, fieldpath.Values} {
			if child := Child(node, step); child != nil && !yield(step, child) {
				return
			}
		}
	}
}

// A Visitor is shown a node, whose path it may keep, and reports whether to go on below it.
type Visitor func(path fieldpath.Path, node *props) (descend bool)

// Walk visits a node and all below it, parents first. It writes nothing, so the schema may be shared.
func Walk(root *props, visit Visitor) { walk(nil, root, visit, false) }

// Edit is [Walk] for a visitor that changes the nodes.
func Edit(root *props, visit Visitor) { walk(nil, root, visit, true) }

func walk(path fieldpath.Path, node *props, visit Visitor, edit bool) {
	if node == nil || !visit(path, node) {
		return
	}
	for step, child := range Children(node) {
		walk(path.Child(step), child, visit, edit)
		if name, named := step.Name(); named && edit {
			node.Properties[name] = *child
		}
	}
}
