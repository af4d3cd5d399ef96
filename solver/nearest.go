package solver

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/version"

	"github.com/crdpm/crdpm/internal/text/suggest"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// nearest returns the resource with each kind, group, version and field that no
// release has replaced by the nearest that one has. It is nil if there is nothing to replace.
func (v *variable) nearest(r *release.Resource) *release.Resource {
	near := *r
	if len(v.shipments(r.Kind)) == 0 {
		near.Kind = closest(r.Kind, slices.Sorted(maps.Keys(v.shipmentsByKind())))
	}
	var groups []string
	for _, s := range v.shipments(near.Kind) {
		groups = append(groups, s.first.Group)
	}
	if len(groups) == 0 {
		return nil
	}
	if r.Group != "" && !slices.Contains(groups, closest(r.Group, groups)) {
		near.Group = groups[0]
	} else if r.Group != "" {
		near.Group = closest(r.Group, groups)
	}

	versions := v.servedVersions(&near)
	if len(versions) > 0 && len(r.Versions) > 0 &&
		!slices.ContainsFunc(r.Versions, func(name string) bool { return slices.Contains(versions, name) }) {
		if near.Versions = []string{closest(r.Versions[0], versions)}; !slices.Contains(versions, near.Versions[0]) {
			near.Versions = versions[:1]
		}
	}
	near.Fields = slices.Clone(r.Fields)
	for i, path := range r.Fields {
		near.Fields[i] = v.nearestField(&near, path)
	}
	if near.Equal(*r) {
		return nil
	}
	return &near
}

// closest returns word itself if nothing is near.
func closest(word string, known []string) string {
	if near, ok := suggest.Nearest(word, known); ok && !slices.Contains(known, word) {
		return near
	}
	return word
}

// apiVersions returns what any release serves of the CRDs that a resource can mean.
func (v *variable) apiVersions(r *release.Resource) (all []apiVersion) {
	for _, s := range v.shipments(r.Kind) {
		if r.Names(s.first) {
			all = append(all, s.versions...)
		}
	}
	return all
}

// servedVersions returns their names, the most mature first.
func (v *variable) servedVersions(r *release.Resource) (names []string) {
	for _, served := range v.apiVersions(r) {
		names = append(names, served.name)
	}
	slices.SortFunc(names, func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
	return slices.Compact(names)
}

// nearestField returns path itself if any release has it.
func (v *variable) nearestField(r *release.Resource, path fieldpath.Path) fieldpath.Path {
	versions := v.apiVersions(r)
	if slices.ContainsFunc(versions, func(served apiVersion) bool { return !served.root.having(path).empty() }) {
		return path
	}
	key := [3]string{r.Kind, r.Group, path.String()}
	if _, known := v.mended[key]; !known {
		var trees []fieldpath.Tree
		for _, served := range versions {
			for _, t := range served.root.trees {
				trees = append(trees, t.Tree)
			}
		}
		v.mended[key] = nearestPath(path, trees)
	}
	return v.mended[key]
}

// nearestPath mends misspelt names and forgotten or needless steps into lists and
// maps. Where that fails it returns path itself.
func nearestPath(path fieldpath.Path, trees []fieldpath.Tree) fieldpath.Path {
	var near fieldpath.Path
	descend := func(step fieldpath.Step) bool {
		var below []fieldpath.Tree
		for _, t := range trees {
			if child, ok := t[step]; ok {
				below = append(below, child)
			}
		}
		if below != nil {
			near = append(near, step)
			trees = below
		}
		return below != nil
	}
	for _, step := range path {
		name, named := step.Name()
		if descend(step) || !named {
			continue
		}
		for descend(fieldpath.Items) {
		}
		names := map[string]bool{}
		for _, t := range trees {
			for step := range t {
				if name, ok := step.Name(); ok {
					names[name] = true
				}
			}
		}
		if !descend(fieldpath.Field(closest(name, slices.Sorted(maps.Keys(names))))) && !descend(fieldpath.Values) {
			return path
		}
	}
	return near
}
