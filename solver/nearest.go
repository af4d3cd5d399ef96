package solver

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/version"

	"github.com/crdpm/crdpm/internal/suggest"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// nearest returns the resource with each kind, group, version and field that no
// release has replaced by the nearest that one has. It is nil if there is nothing to replace.
func (v *variable) nearest(r *release.Resource) *release.Resource {
	near := *r
	if len(v.shipments(r.Kind)) == 0 {
		kinds := map[string]bool{}
		for _, candidate := range v.options[1:] {
			for i := range candidate.CRDs {
				kinds[candidate.CRDs[i].Kind] = true
			}
		}
		near.Kind = closest(r.Kind, slices.Sorted(maps.Keys(kinds)))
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
	if len(versions) > 0 && len(r.Versions) > 0 && !slices.ContainsFunc(r.Versions, func(name string) bool { return slices.Contains(versions, name) }) {
		if near.Versions = []string{closest(r.Versions[0], versions)}; !slices.Contains(versions, near.Versions[0]) {
			near.Versions = versions[:1]
		}
	}
	near.Fields = slices.Clone(r.Fields)
	for i, path := range r.Fields {
		near.Fields[i] = nearestPath(path, v.trees(&near))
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

// eachVersion visits the served versions of the CRDs that a resource can mean, in every distinct release.
func (v *variable) eachVersion(r *release.Resource, visit func(*release.APIVersion)) {
	for _, s := range v.shipments(r.Kind) {
		last := ""
		for option := range s.serves.members() {
			if crd := s.crds[option]; r.Names(crd) && (crd.SpecHash == "" || crd.SpecHash != last) {
				for i := range crd.Versions {
					if crd.Versions[i].Served {
						visit(&crd.Versions[i])
					}
				}
				last = crd.SpecHash
			}
		}
	}
}

// servedVersions returns the API versions that any release serves, the most mature first.
func (v *variable) servedVersions(r *release.Resource) (names []string) {
	v.eachVersion(r, func(served *release.APIVersion) {
		if !slices.Contains(names, served.Name) {
			names = append(names, served.Name)
		}
	})
	slices.SortFunc(names, func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
	return names
}

func (v *variable) trees(r *release.Resource) (trees []fieldpath.Tree) {
	v.eachVersion(r, func(served *release.APIVersion) { trees = append(trees, served.Fields) })
	return trees
}

// nearestPath mends misspelt names and forgotten or needless steps into lists and
// maps. Where that fails it returns path itself.
func nearestPath(path fieldpath.Path, trees []fieldpath.Tree) fieldpath.Path {
	if slices.ContainsFunc(trees, func(t fieldpath.Tree) bool { return t.Has(path) }) {
		return path
	}
	var near fieldpath.Path
	descend := func(step fieldpath.Step) bool {
		var below []fieldpath.Tree
		for _, t := range trees {
			if child, ok := t[step]; ok {
				below = append(below, child)
			}
		}
		if below != nil {
			near, trees = append(near, step), below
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
