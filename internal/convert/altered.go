package convert

import (
	"maps"
	"slices"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// Altered compares an object that was sent with the API server's answer, and
// returns the first path at which admission has done harm, or nil. At and below
// the moved paths, every value must be there as it was sent.
//
// Elsewhere it is only harm to drop a value that is not empty: admission may
// add, change and tidy there as it does in anybody's write.
func Altered(sent, answer schema.Object, moved []fieldpath.Path) fieldpath.Path {
	return comparison{moved}.altered(schema.Content(sent), schema.Content(answer), true, fieldpath.Path{})
}

type comparison struct{ moved []fieldpath.Path }

func (c comparison) altered(sent, answer any, present bool, at fieldpath.Path) fieldpath.Path {
	var same bool
	switch sent := sent.(type) {
	case schema.Object:
		var fields schema.Object
		fields, same = answer.(schema.Object)
		for _, key := range slices.Sorted(maps.Keys(sent)) {
			value, present := fields[key]
			if path := c.altered(sent[key], value, present, at.Child(fieldpath.Field(key))); path != nil {
				return path
			}
		}
	case []any:
		var items []any
		items, same = answer.([]any)
		if len(items) < len(sent) {
			return at
		}
		for i := range sent {
			if path := c.altered(sent[i], items[i], true, at.Child(fieldpath.Items)); path != nil {
				return path
			}
		}
	default:
		if answer == nil && !slices.Contains([]any{nil, false, "", int64(0), 0.0}, sent) {
			return at
		}
		same = present && (sent == answer || isFloatOf(sent, answer) || isFloatOf(answer, sent))
	}
	if !same && slices.ContainsFunc(c.moved, func(p fieldpath.Path) bool { return p.Covers(at) }) {
		return at
	}
	return nil
}

// isFloatOf allows for JSON, in which 2.0 comes back as 2.
func isFloatOf(a, b any) bool {
	whole, ok := b.(int64)
	return ok && a == float64(whole)
}
