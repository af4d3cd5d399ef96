// Package diff compares two sets of CRDs by what they mean.
//
// It calls a change safe only with a proof: every object that the old CRD
// accepts and keeps, the new one accepts and keeps whole, and every request
// that worked still does. What the old CRD pruned counts as never set.
package diff

import (
	"cmp"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/pkg/bundle"
)

// Compare returns the changes from one set of CRDs to another, by CRD and worst
// first. It is never nil. A CRD's JSON may be left out, if it holds nothing that
// its typed form does not.
func Compare(before, after []bundle.CRD) []Change {
	pairs := map[string]*[2]*bundle.CRD{}
	for side, crds := range [][]bundle.CRD{before, after} {
		for i := range crds {
			if pairs[crds[i].Name] == nil {
				pairs[crds[i].Name] = new([2]*bundle.CRD)
			}
			pairs[crds[i].Name][side] = &crds[i]
		}
	}

	results, _ := parallel.Compute(slices.Collect(maps.Keys(pairs)), func(name string) (changes, error) {
		found := compareCRD(pairs[name][0], pairs[name][1])
		for i := range found {
			found[i].CRD = name
		}
		return found, nil
	})
	all := append([]Change{}, slices.Concat(results...)...)
	slices.SortFunc(all, order)
	return slices.Compact(all)
}

// CompareVersions returns the changes from one API version to another, as if
// that took its place with no conversion. They name no CRD and no version.
func CompareVersions(before, after *apiextensionsv1.CustomResourceDefinitionVersion) []Change {
	old, now := *before, *after
	old.Served, now.Served = true, true
	found := append([]Change{}, compareVersion(&old, &now, false, false)...)
	slices.SortFunc(found, order)
	return found
}

func order(a, b Change) int {
	return cmp.Or(cmp.Compare(a.CRD, b.CRD), a.Severity.Compare(b.Severity), cmp.Compare(a.Path, b.Path),
		cmp.Compare(a.Type, b.Type), cmp.Compare(a.Message, b.Message), cmp.Compare(a.Version, b.Version))
}
