package usage

import (
	"maps"
	"slices"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/text/suggest"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// written returns the part of an object that its author writes.
func written(obj schema.Object) schema.Object {
	content := schema.Content(obj)
	delete(content, "status")
	return content
}

// union adds to into, which it makes if need be.
func union(into, from fieldpath.Tree) fieldpath.Tree {
	if into == nil {
		into = fieldpath.Tree{}
	}
	for step, child := range from {
		into[step] = union(into[step], child)
	}
	return into
}

// record adds to used the declared fields that a value sets.
func record(value any, declared, used fieldpath.Tree, at fieldpath.Path, unknown func(fieldpath.Path, string)) {
	descend := func(step fieldpath.Step, value any) {
		if used[step] == nil {
			used[step] = fieldpath.Tree{}
		}
		record(value, declared[step], used[step], at.Child(step), unknown)
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if declared[fieldpath.Items] != nil {
				descend(fieldpath.Items, item)
			}
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			switch step := fieldpath.Field(key); {
			case value[key] == nil:
			case declared[step] != nil:
				descend(step, value[key])
			case declared[fieldpath.Values] != nil:
				descend(fieldpath.Values, value[key])
			case len(declared) > 0:
				unknown(at.Child(step), suggest.Hint(key, namesIn(declared)))
			}
		}
	}
}

func namesIn(tree fieldpath.Tree) (names []string) {
	for _, step := range slices.Sorted(maps.Keys(tree)) {
		if name, ok := step.Name(); ok {
			names = append(names, name)
		}
	}
	return names
}

// leaves imply the fields above them.
func leaves(tree fieldpath.Tree, prefix string) (paths []string) {
	if len(tree) == 0 && prefix != "" {
		return []string{prefix}
	}
	for _, step := range slices.Sorted(maps.Keys(tree)) {
		paths = append(paths, leaves(tree[step], prefix+string(step))...)
	}
	return paths
}
