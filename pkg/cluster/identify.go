package cluster

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// An identity is the release that a live CRD is taken to be from. It is zero where nothing tells.
type identity struct {
	release.ID
	digest   string
	revision int
	doubt    doubt
}

// A doubt is how little a CRD says about the channel of its whole export. Zero is none.
type doubt int

const (
	// oneChannelOnly is for a CRD that the standard channel lacks, and that people install beside that channel.
	oneChannelOnly doubt = iota + 1
	// eitherChannel is for a CRD that is the same in both.
	eitherChannel
)

// identify returns what is installed of an export, or nil. Its version is the
// highest of its CRDs', whoever wrote them.
func (x *export) identify(v view) *solver.Installed {
	return x.installed(x.crdsIn(v), v, x.identifyCRD)
}

func (x *export) installed(crds []*liveCRD, v view, identify func(*liveCRD) identity) *solver.Installed {
	if len(crds) == 0 {
		return nil
	}
	installed := &solver.Installed{}
	var top identity
	for _, live := range crds {
		id := identify(live)
		if top.IsZero() || !id.IsZero() && id.outranks(top) {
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
			return v[crd.Name] == nil || !v[crd.Name].marks.carry(c) || v[crd.Name].oneWay()
		})
	}
	return installed
}

// outranks prefers experimental where nothing else decides, since that loses no field.
func (a identity) outranks(b identity) bool {
	return cmp.Or(a.Version.Compare(b.Version), cmp.Compare(b.doubt, a.doubt), cmp.Compare(a.revision, b.revision),
		compareBool(a.Channel == release.Experimental, b.Channel == release.Experimental)) > 0
}

// identifyCRD takes the highest of what the marks, the spec and the publisher's annotation say.
func (x *export) identifyCRD(live *liveCRD) identity {
	id := identity{ID: live.marks.ID, digest: live.marks.digest, revision: live.marks.revision}
	if live.lostMarks() {
		id.ID = x.reported
	}
	id = x.bySpec(live, id)
	if noted := x.notedVersion(live, id.ID); !noted.IsZero() && (id.IsZero() || noted.Compare(id.Version) > 0) {
		id = x.guessChannel(live, identity{ID: release.ID{Version: noted}, revision: id.revision})
	}
	if id.IsZero() {
		id.ID = x.assumed
		if id.Channel == "" && !id.IsZero() {
			id = x.guessChannel(live, id)
		}
	}
	return id
}

// bySpec goes by the marks, unless the spec is that of a higher release, which
// somebody else must then have installed.
func (x *export) bySpec(live *liveCRD, marked identity) identity {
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
	if !marked.IsZero() && lowest.Version.Compare(marked.Version) < 0 {
		return marked
	}
	id := identity{ID: lowest.ID, digest: lowest.Digest, revision: marked.revision}
	if slices.ContainsFunc(twins, func(c *release.Candidate) bool { return c.Version == id.Version && c.Channel != id.Channel }) {
		id.Channel, id.doubt = cmp.Or(marked.Channel, release.Standard), eitherChannel
	} else if x.published(live.Name, id.Version, release.Standard) == nil {
		id.doubt = oneChannelOnly
	}
	return id
}

// published returns a CRD as one candidate ships it, or nil.
func (x *export) published(crd string, version release.Version, channel release.Channel) *release.CRD {
	if c := x.candidate(release.ID{Version: version, Channel: channel}); c != nil {
		return c.CRD(crd)
	}
	return nil
}

// twinsOf returns the candidates that ship the live spec; of those, the ones
// whose annotations match too, if any do.
func (x *export) twinsOf(live *liveCRD) []*release.Candidate {
	if live.Spec.PreserveUnknownFields {
		// The flag outlasts every apply of a later manifest, which leaves it out.
		pruning := *live.definition
		pruning.Spec.PreserveUnknownFields = false
		live = newLiveCRD(&pruning, live.marks)
	}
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
	r := x.releases[in.Version]
	if rejection := x.rejection(in.Version); rejection != nil {
		r = rejection.Release
	}
	if r != nil && r.Digest != in.Digest {
		return fmt.Errorf("%s has moved: it was installed as %s, and is now %s. If you trust the new content, accept it with "+
			"`kubectl annotate crd -l %s=%s %s-`", r.Reference(), in.Digest, r.Digest, ExportLabel, x.Name, digestAnnotation)
	}
	return nil
}
