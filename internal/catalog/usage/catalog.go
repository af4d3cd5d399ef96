package usage

import (
	"maps"
	"slices"

	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A catalog is all that any release of an export has.
type catalog struct {
	// candidates are lowest first.
	candidates []release.Candidate
	// crds has one form of each CRD, sorted by name.
	crds []*release.CRD
	// declared has the fields of each served version, by the CRD's name.
	declared map[string]map[string]fieldpath.Tree
}

func newCatalog(candidates []release.Candidate) *catalog {
	c, byName := &catalog{candidates: candidates, declared: map[string]map[string]fieldpath.Tree{}}, map[string]*release.CRD{}
	for _, candidate := range candidates {
		for _, crd := range candidate.CRDs {
			if byName[crd.Name] == nil {
				byName[crd.Name], c.declared[crd.Name] = &crd, map[string]fieldpath.Tree{}
			}
			for _, v := range crd.Versions {
				if v.Served {
					c.declared[crd.Name][v.Name] = union(c.declared[crd.Name][v.Name], v.Fields)
				}
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		c.crds = append(c.crds, byName[name])
	}
	return c
}

// in returns the CRDs of an API group.
func (c *catalog) in(group string) []*release.CRD {
	return slices.DeleteFunc(slices.Clone(c.crds), func(crd *release.CRD) bool { return crd.Group != group })
}

// versions returns those in which any release serves a CRD.
func (c *catalog) versions(crd *release.CRD) []string {
	return slices.Sorted(maps.Keys(c.declared[crd.Name]))
}

// served returns the versions in which a candidate, which may be nil, serves a CRD.
func served(c *release.Candidate, name string) []string {
	if c == nil || c.CRD(name) == nil {
		return nil
	}
	return c.CRD(name).Served()
}
