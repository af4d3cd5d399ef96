package cluster

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// An identity is the release that a live CRD is taken to be from.
type identity struct {
	release.ID
	digest   string
	revision int
	// eitherChannel is set where the CRD is the same in both, and so cannot tell which is installed.
	eitherChannel bool
}

// identify returns what is installed of an export, or nil. Its version is the
// highest of its CRDs', whoever wrote them.
func (x *export) identify(v view) *solver.Installed {
	crds := v.of(x.Name)
	if len(crds) == 0 {
		return nil
	}
	installed := &solver.Installed{}
	var top identity
	for _, live := range crds {
		id := x.identifyCRD(live)
		if id.outranks(top) {
			top = id
		}
		summary := live.summary()
		if !live.established() {
			summary = &release.CRD{Name: summary.Name, Group: summary.Group, Kind: summary.Kind}
		}
		installed.CRDs = append(installed.CRDs, solver.LiveCRD{CRD: summary, From: id.Version})
	}
	installed.ID, installed.Digest = top.ID, top.digest
	if c := x.candidate(top.ID); c != nil {
		installed.Incomplete = slices.ContainsFunc(c.CRDs, func(crd release.CRD) bool {
			return v[crd.Name] == nil || !v[crd.Name].marks.carry(c)
		})
	}
	return installed
}

func (a identity) outranks(b identity) bool {
	return cmp.Or(a.Version.Compare(b.Version), compareBool(b.eitherChannel, a.eitherChannel), cmp.Compare(a.revision, b.revision)) > 0
}

// identifyCRD goes by the marks, unless the spec is that of a higher release,
// which somebody must then have installed by hand.
func (x *export) identifyCRD(live *liveCRD) identity {
	marked := identity{ID: live.marks.ID, digest: live.marks.digest, revision: live.marks.revision}
	twins := x.twinsOf(live)
	if len(twins) == 0 || slices.ContainsFunc(twins, func(c *release.Candidate) bool { return c.ID == marked.ID }) {
		return marked
	}
	if i := slices.IndexFunc(twins, func(c *release.Candidate) bool { return c.Version == marked.Version }); i >= 0 {
		// Experimental over standard adds fields, which may be in use by now. The reverse is drift.
		if twins[i].Channel == release.Experimental {
			marked.Channel, marked.revision = release.Experimental, marked.revision+1
		}
		return marked
	}
	lowest := slices.MinFunc(twins, func(a, b *release.Candidate) int {
		return cmp.Or(compareBool(a.Version.IsPrerelease(), b.Version.IsPrerelease()), a.Version.Compare(b.Version))
	})
	if lowest.Version.Compare(marked.Version) < 0 {
		return marked
	}
	id := identity{ID: lowest.ID, digest: lowest.Digest, revision: marked.revision}
	if slices.ContainsFunc(twins, func(c *release.Candidate) bool { return c.Version == id.Version && c.Channel != id.Channel }) {
		id.Channel, id.eitherChannel = cmp.Or(marked.Channel, release.Standard), true
	}
	return id
}

// twinsOf returns the candidates that ship the live spec; of those, the ones
// whose annotations match too, if any do.
func (x *export) twinsOf(live *liveCRD) []*release.Candidate {
	var bySpec, byAnnotations []*release.Candidate
	for i := range x.Candidates {
		c := &x.Candidates[i]
		if published := c.CRD(live.Name); published != nil && live.hasSpecOf(published) {
			bySpec = append(bySpec, c)
			if includes(live.Annotations, published.Annotations) {
				byAnnotations = append(byAnnotations, c)
			}
		}
	}
	if len(byAnnotations) > 0 {
		return byAnnotations
	}
	return bySpec
}

// compareBool orders false before true.
func compareBool(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	default:
		return 1
	}
}

// checkDigest refuses a source in which the installed version has become something else.
func (x *export) checkDigest() error {
	in := x.Installed
	if in == nil || in.Digest == "" {
		return nil
	}
	if r := x.releases[in.Version]; r != nil && r.Digest != in.Digest {
		return fmt.Errorf("%s has moved: it was installed as %s, and is now %s. If you trust the new content, accept it with "+
			"`kubectl annotate crd -l %s=%s %s-`", r.Reference(), in.Digest, r.Digest, ExportLabel, x.Name, digestAnnotation)
	}
	return nil
}
