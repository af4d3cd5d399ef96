package convert

import (
	"maps"
	"math"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// fit removes what a version has no place for.
func fit(v *schema.Version, content schema.Object) {
	if v.Prune(content) != nil {
		// An embedded resource is malformed, for which the API server would fail a whole list.
		_ = objectmeta.Coerce(nil, content, v.Structure, false, true) // It drops what it would complain of.
	}
	dropMistyped(v.Structure, content)
}

// dropMistyped removes fields whose type is not the schema's, since one of them
// fails a typed client's whole list. It reports whether the value itself can stay.
func dropMistyped(node *schema.Node, value any) (stays bool) {
	if node == nil || value == nil {
		return true
	}
	switch value := value.(type) {
	case schema.Object:
		maps.DeleteFunc(value, func(key string, field any) bool {
			return !dropMistyped(schema.Child(node, fieldpath.Field(key)), field)
		})
	case []any:
		return schema.Fits(node, value) && !slices.ContainsFunc(value, func(item any) bool { return !dropMistyped(node.Items, item) })
	case float64:
		return schema.Fits(node, value) || node.Type == "integer" && value == math.Trunc(value)
	}
	return schema.Fits(node, value)
}
