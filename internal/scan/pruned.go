package scan

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// A pruneCheck finds what a version of the target prunes.
type pruneCheck struct {
	// was, if set, prunes first: what it drops is no news.
	was, now *schema.Version
}

// copyContent copies an object. Its metadata, which no schema prunes, is shared.
func copyContent(obj schema.Object) schema.Object {
	content := make(schema.Object, len(obj))
	for key, value := range obj {
		content[key] = value
		if key != "metadata" {
			content[key] = runtime.DeepCopyJSONValue(value)
		}
	}
	return content
}

func (v *View) findPruned(check pruneCheck, obj schema.Object) (hits []Hit) {
	c := v.comparisonFor(obj)
	if check.was != nil {
		obj = copyContent(obj)
		_ = check.was.Prune(obj) // What cannot be read now is not the change's doing.
	}
	after := copyContent(obj)
	if err := check.now.Prune(after); err != nil {
		hits = append(hits, Hit{v1alpha1.FindingUnwritable, schema.Locate(check.now.Structure, obj, err.Field).Path, err.Detail})
	}
	delete(after, "metadata")
	for key, value := range obj {
		if key != "metadata" {
			hits = c.compareKey(hits, nil, check.now.Structure, key, value, after)
		}
	}
	return hits
}

// A comparison looks at one object, with the live versions whose defaults can be in it:
// those in which it may be stored, and those through which it was written.
type comparison struct{ defaulters []*schema.Version }

func (v *View) comparisonFor(obj schema.Object) comparison {
	c := comparison{slices.Clip(v.stored)}
	for _, written := range schema.WrittenThrough(obj) {
		if i := slices.IndexFunc(v.served, func(old *schema.Version) bool { return old.APIVersion == written }); i >= 0 {
			c.defaulters = append(c.defaulters, v.served[i])
		}
	}
	return c
}

// compare appends a hit for each value of before that after lacks. It reuses the memory of path.
func (c comparison) compare(hits []Hit, path fieldpath.Path, node *schema.Node, before, after any) []Hit {
	switch before := before.(type) {
	case schema.Object:
		kept, _ := after.(schema.Object)
		for key, value := range before {
			hits = c.compareKey(hits, path, node, key, value, kept)
		}
	case []any:
		kept, _ := after.([]any)
		for i := range min(len(before), len(kept)) {
			hits = c.compare(hits, append(path, fieldpath.Items), schema.Child(node, fieldpath.Items), before[i], kept[i])
		}
	}
	return hits
}

func (c comparison) compareKey(hits []Hit, path fieldpath.Path, node *schema.Node, key string, value any, kept schema.Object) []Hit {
	after, survives := kept[key]
	switch value.(type) {
	case schema.Object, []any:
	default:
		if survives && value != nil {
			return hits
		}
	}
	step := schema.StepTo(node, key)
	path = append(path, step)
	child := schema.Child(node, step)
	earlier := len(hits)
	// A null that is no longer allowed survives pruning where a default then replaces it.
	if survives && (value != nil || child == nil || child.Nullable) {
		hits = c.compare(hits, path, child, value, after)
	} else {
		hits = append(hits, Hit{Type: v1alpha1.FindingPruned, Path: slices.Clone(path)})
	}
	if len(hits) > earlier && c.isDefault(path, value) {
		return hits[:earlier]
	}
	return hits
}

// isDefault reports whether a live schema would put the whole value there by itself.
func (c comparison) isDefault(path fieldpath.Path, value any) bool {
	return slices.ContainsFunc(c.defaulters, func(old *schema.Version) bool {
		return slices.ContainsFunc(old.DefaultsAt(path), func(d any) bool { return reflect.DeepEqual(d, value) })
	})
}

// A defaultChange is a field whose default is new, gone or different.
type defaultChange struct {
	path       fieldpath.Path
	hasDefault bool
}

func defaultChanges(changes []diff.Change, now *schema.Version) (defaults []defaultChange) {
	for _, c := range changes {
		if path, err := fieldpath.Parse(c.Path); err == nil && c.Type == diff.DefaultChanged && len(path) > 0 && now != nil {
			defaults = append(defaults, defaultChange{path, now.DefaultsAt(path) != nil})
		}
	}
	return defaults
}

// findDefaulted finds an object that lacks the field, or has the old default,
// which it may only have been given on reading.
func (v *View) findDefaulted(d defaultChange, obj schema.Object) []Hit {
	c, last := v.comparisonFor(obj), len(d.path)-1
	for _, parent := range schema.At(d.path[:last], obj) {
		values := schema.At(d.path[last:], parent)
		_, named := d.path[last].Name()
		if len(values) == 0 && named && d.hasDefault && parent != nil ||
			slices.ContainsFunc(values, func(value any) bool { return c.isDefault(d.path, value) }) {
			return []Hit{{Type: v1alpha1.FindingDefaultChanged, Path: d.path}}
		}
	}
	return nil
}
