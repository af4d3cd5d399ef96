package schema

import (
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// A Node is one node of a compiled schema.
type Node = structural.Structural

// Child returns the node that a step leads to, or nil if the schema has none.
func Child(node *Node, step fieldpath.Step) *Node {
	if node == nil {
		return nil
	}
	if step == fieldpath.Items {
		return node.Items
	}
	if name, ok := step.Name(); ok {
		if property, declared := node.Properties[name]; declared {
			return &property
		}
	}
	if node.AdditionalProperties != nil {
		return node.AdditionalProperties.Structural
	}
	return nil
}

// NodeAt returns the node at a path of the version, or nil if it has none.
func (v *Version) NodeAt(path fieldpath.Path) *Node {
	node := v.Structure
	for _, step := range path {
		node = Child(node, step)
	}
	return node
}

// StepTo returns the step to a key of an object: that to a map's values, unless the node names the key.
func StepTo(node *Node, key string) fieldpath.Step {
	if node != nil && node.AdditionalProperties != nil {
		if _, declared := node.Properties[key]; !declared {
			return fieldpath.Values
		}
	}
	return fieldpath.Field(key)
}

// At returns whatever the values hold at a path.
func At(path fieldpath.Path, values ...any) []any {
	for _, step := range path {
		var next []any
		name, named := step.Name()
		for _, value := range values {
			switch value := value.(type) {
			case []any:
				if step == fieldpath.Items {
					next = append(next, value...)
				}
			case Object:
				if field, ok := value[name]; named && ok {
					next = append(next, field)
				} else if step == fieldpath.Values {
					for _, field := range value {
						next = append(next, field)
					}
				}
			}
		}
		values = next
	}
	return values
}

// DefaultsAt returns the default of the field at a path, if it has one: as it is
// written, and with the defaults within it filled in.
func (v *Version) DefaultsAt(path fieldpath.Path) []any {
	node := v.NodeAt(path)
	if node == nil || node.Default.Object == nil {
		return nil
	}
	filled := runtime.DeepCopyJSONValue(node.Default.Object)
	defaulting.Default(filled, node)
	return []any{node.Default.Object, filled}
}
