package restore

import (
	"maps"
	"slices"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// content is an object, or some of its top-level fields. Nothing here modifies it.
type content = map[string]any

// contentOf leaves out what says which object it is.
func contentOf(o *object) content { return schema.Content(o.Object) }

// withContent returns an object that has o's identity, and c.
func withContent(o *object, c content) *object {
	all := content{"apiVersion": o.Object["apiVersion"], "kind": o.Object["kind"], "metadata": o.Object["metadata"]}
	maps.Copy(all, c)
	return (&object{Object: all}).DeepCopy()
}

// holds reports whether have has every value of want in its place.
func holds(have, want content) bool { return len(missing(have, want)) == 0 }

// missing returns, sorted, the topmost paths at which have lacks the value of want.
func missing(have, want content) []string {
	paths := map[string]bool{}
	findMissing(nil, have, want, paths)
	return slices.Sorted(maps.Keys(paths))
}

func findMissing(at fieldpath.Path, have, want any, paths map[string]bool) {
	switch want := want.(type) {
	case content:
		if have, ok := have.(content); ok {
			for key, wanted := range want {
				child := at.Child(fieldpath.Field(key))
				if value, ok := have[key]; ok {
					findMissing(child, value, wanted, paths)
				} else {
					paths[child.String()] = true
				}
			}
			return
		}
	case []any:
		if have, ok := have.([]any); ok && len(have) == len(want) {
			for i := range want {
				findMissing(at.Child(fieldpath.Items), have[i], want[i], paths)
			}
			return
		}
	default:
		if have == want {
			return
		}
	}
	paths[at.String()] = true
}

// overlay returns top, and whatever only base has. Both must be views of one
// state of an object, since it pairs the items of lists by position.
func overlay(base, top content) content {
	merged := make(content, len(top))
	maps.Copy(merged, base)
	for key, value := range top {
		merged[key] = overlayValue(base[key], value)
	}
	return merged
}

func overlayValue(base, top any) any {
	switch top := top.(type) {
	case content:
		if base, ok := base.(content); ok {
			return overlay(base, top)
		}
	case []any:
		if base, ok := base.([]any); ok && len(base) == len(top) {
			merged := make([]any, len(top))
			for i := range top {
				merged[i] = overlayValue(base[i], top[i])
			}
			return merged
		}
	}
	return top
}

// without returns c less all that lies at the paths.
func without(c content, paths []fieldpath.Path) content {
	for _, path := range paths {
		rest, _ := cut(c, path)
		c, _ = rest.(content)
	}
	return c
}

// cut returns value less what lies at path, and whether anything of it is left.
func cut(value any, path fieldpath.Path) (rest any, left bool) {
	if len(path) == 0 {
		return nil, false
	}
	switch value := value.(type) {
	case content:
		fields := make(content, len(value))
		for key, field := range value {
			if path[0] != fieldpath.Values && path[0] != fieldpath.Field(key) {
				fields[key] = field
			} else if rest, left := cut(field, path[1:]); left {
				fields[key] = rest
			}
		}
		return fields, true
	case []any:
		if path[0] != fieldpath.Items {
			break
		}
		items := make([]any, len(value))
		for i, item := range value {
			if items[i], left = cut(item, path[1:]); !left {
				return nil, false
			}
		}
		return items, true
	}
	return value, true
}
