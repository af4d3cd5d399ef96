package convert

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	managed "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// FollowManagers returns what each field manager has of an object once the rules
// have converted it, given what it had under the old schema. Whoever had a part
// of a value that goes through CEL has all of the result.
//
// On the way, a field is known by its place: the rules keep the order of a list,
// but may change the keys by which managers know its items.
func (rules Rules) FollowManagers(sets []*managed.Set, obj schema.Object, old, now *schema.Node) []*managed.Set {
	owned := make([][]place, len(sets))
	for i, set := range sets {
		for path := range set.All() {
			owned[i] = append(owned[i], locate(path, obj, old)...)
		}
	}
	obj = runtime.DeepCopyJSON(obj)
	for _, r := range rules {
		_, _ = Rules{r}.Apply(obj) // An object on which a rule fails is not written.
		for i := range owned {
			owned[i] = r.follow(owned[i], obj)
		}
	}
	followed := make([]*managed.Set, len(sets))
	for i, set := range sets {
		followed[i] = set.Difference(set.RecursiveDifference(metadata))
		for _, p := range owned[i] {
			if path, ok := p.path(obj, now); ok {
				followed[i].Insert(path)
			}
		}
	}
	return followed
}

var metadata = managed.NewSet(managed.MakePathOrDie("metadata"))

// A place leads to a value by field names and indexes alone.
type place managed.Path

func (p place) child(e managed.PathElement) place { return append(slices.Clip(p), e) }

// locate returns the places that owning a path stands for.
func locate(path managed.Path, v any, node *schema.Node) []place {
	if name := path[0].FieldName; name == nil || *name == "metadata" {
		return nil
	}
	var p place
	for _, e := range path {
		if items, ok := v.([]any); ok {
			e = managed.PathElement{Index: new(slices.IndexFunc(items, func(item any) bool { return names(e, item) }))}
		}
		var found bool
		if v, found = below(v, e); !found {
			return nil
		}
		p, node = p.child(e), schema.Child(node, stepOf(e))
	}
	if isAtomic(v, node) {
		return p.all(v)
	}
	return []place{p}
}

// names reports whether an element is that of a list's item.
func names(e managed.PathElement, item any) bool {
	if e.Value != nil {
		return value.Equals(*e.Value, value.NewValueInterface(item))
	}
	fields, _ := item.(schema.Object)
	return e.Key != nil && !slices.ContainsFunc(*e.Key, func(key value.Field) bool {
		return !value.Equals(key.Value, value.NewValueInterface(fields[key.Name]))
	})
}

func below(v any, e managed.PathElement) (_ any, found bool) {
	if e.FieldName != nil {
		fields, _ := v.(schema.Object)
		v, found = fields[*e.FieldName]
		return v, found
	}
	if items, _ := v.([]any); e.Index != nil && 0 <= *e.Index && *e.Index < len(items) {
		return items[*e.Index], true
	}
	return nil, false
}

func stepOf(e managed.PathElement) fieldpath.Step {
	if e.FieldName == nil {
		return fieldpath.Items
	}
	return fieldpath.Field(*e.FieldName)
}

// isAtomic reports whether a value has one set of managers for all of it.
func isAtomic(v any, node *schema.Node) bool {
	if _, isList := v.([]any); isList {
		return node == nil || ptr.Deref(node.XListType, "atomic") == "atomic"
	}
	return node != nil && ptr.Deref(node.XMapType, "") == "atomic"
}

// all returns the place of a value, and those of all within it.
func (p place) all(v any) []place {
	places := []place{p}
	switch v := v.(type) {
	case schema.Object:
		for name, field := range v {
			places = append(places, p.child(managed.PathElement{FieldName: &name}).all(field)...)
		}
	case []any:
		for i, item := range v {
			places = append(places, p.child(managed.PathElement{Index: &i}).all(item)...)
		}
	}
	return places
}

// follow returns where the rule has left the places, given the object after it.
func (r *Rule) follow(places []place, obj schema.Object) (followed []place) {
	results := managed.NewSet()
	for _, p := range places {
		steps := make(fieldpath.Path, len(p))
		for i, e := range p {
			steps[i] = stepOf(e)
		}
		if !r.From.Covers(steps) {
			followed = append(followed, p)
			continue
		}
		to := p[:len(r.within)]
		for _, name := range r.to {
			to = to.child(managed.PathElement{FieldName: &name})
		}
		if r.value == nil {
			followed = append(followed, slices.Concat(to, p[len(r.From):]))
		} else if !results.Has(managed.Path(to)) {
			results.Insert(managed.Path(to))
			var result any = obj
			for _, e := range to {
				result, _ = below(result, e)
			}
			followed = append(followed, to.all(result)...)
		}
	}
	return followed
}

// path returns how managedFields name a place, or the atomic value around it.
func (p place) path(v any, node *schema.Node) (path managed.Path, ok bool) {
	open, ended := false, false
	for _, e := range p {
		ended = ended || len(path) > 0 && isAtomic(v, node)
		open = open || node != nil && node.XPreserveUnknownFields || node != nil && node.XEmbeddedResource && len(path) > 0
		child := schema.Child(node, stepOf(e))
		if v, ok = below(v, e); !ok || child == nil && !open && !ended {
			return nil, false
		}
		switch {
		case ended:
		case e.FieldName != nil:
			path = append(path, e)
		default:
			path = append(path, elementOf(v, node))
		}
		node = child
	}
	return path, true
}

// elementOf names an item of a list that is a set or a map.
func elementOf(item any, list *schema.Node) managed.PathElement {
	if len(list.XListMapKeys) == 0 {
		return managed.PathElement{Value: new(value.NewValueInterface(item))}
	}
	fields, _ := item.(schema.Object)
	var key value.FieldList
	for _, name := range list.XListMapKeys {
		v, found := fields[name]
		if !found {
			v = list.Items.Properties[name].Default.Object
		}
		key = append(key, value.Field{Name: name, Value: value.NewValueInterface(v)})
	}
	key.Sort()
	return managed.PathElement{Key: &key}
}
