// Package usage finds which kinds, versions and fields of an export some manifests use.
package usage

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/text/suggest"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

type kindVersion struct{ group, kind, version string }

// Of returns one resource for each kind and version among the objects that is
// the export's, with the deepest fields that they set. A field that no candidate
// declares is left out, with a warning: it is misspelt, or kept as unknown.
func Of(objects []manifest.Object, candidates []release.Candidate) (resources []v1alpha1.RequiredResource, warnings []error, err error) {
	declared, groupsOf := catalog(candidates)
	used := map[kindVersion]fieldpath.Tree{}
	for _, o := range objects {
		group, version, _ := strings.Cut(o.APIVersion, "/")
		key := kindVersion{group, o.Kind, version}
		switch {
		case declared[key] != nil:
		case groupsOf[o.Kind][group]:
			return nil, warnings, o.Errorf("no release serves %s", o.APIVersion)
		case slices.ContainsFunc(slices.Collect(maps.Values(groupsOf)), func(groups map[string]bool) bool { return groups[group] }):
			warnings = append(warnings, o.Errorf("no release has this kind%s", suggest.Hint(o.Kind, slices.Sorted(maps.Keys(groupsOf)))))
			continue
		default:
			continue
		}
		var content map[string]any
		if err := json.Unmarshal(o.JSON, &content); err != nil {
			return nil, warnings, o.Errorf("%w", err)
		}
		content = schema.Content(content)
		delete(content, "status")
		if used[key] == nil {
			used[key] = fieldpath.Tree{}
		}
		record(content, declared[key], used[key], nil, func(path fieldpath.Path, hint string) {
			warnings = append(warnings, o.Errorf("no release declares %s%s", path, hint))
		})
	}

	for _, key := range slices.SortedFunc(maps.Keys(used), func(a, b kindVersion) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.group, b.group), cmp.Compare(a.version, b.version))
	}) {
		r := v1alpha1.RequiredResource{Kind: key.kind, Versions: []string{key.version}, Fields: leaves(used[key], "")}
		if len(groupsOf[key.kind]) > 1 {
			r.Group = key.group
		}
		resources = append(resources, r)
	}
	return resources, warnings, nil
}

// catalog returns every field that any candidate declares, and the groups of each kind.
func catalog(candidates []release.Candidate) (declared map[kindVersion]fieldpath.Tree, groupsOf map[string]map[string]bool) {
	declared, groupsOf = map[kindVersion]fieldpath.Tree{}, map[string]map[string]bool{}
	for _, c := range candidates {
		for _, crd := range c.CRDs {
			if groupsOf[crd.Kind] == nil {
				groupsOf[crd.Kind] = map[string]bool{}
			}
			groupsOf[crd.Kind][crd.Group] = true
			for _, v := range crd.Versions {
				if key := (kindVersion{crd.Group, crd.Kind, v.Name}); v.Served {
					declared[key] = union(declared[key], v.Fields)
				}
			}
		}
	}
	return declared, groupsOf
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
