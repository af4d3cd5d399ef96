package live

import (
	"cmp"
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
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
	// leftBehind is for a CRD of a release that the export has gone back from.
	leftBehind
)

func (m Marks) identity() identity { return identity{ID: m.ID, digest: m.Digest, revision: m.Revision} }

// outranks prefers experimental where nothing else decides, since that loses no field.
func (a identity) outranks(b identity) bool {
	return cmp.Or(a.Version.Compare(b.Version), cmp.Compare(b.doubt, a.doubt), cmp.Compare(a.revision, b.revision),
		compareBool(a.Channel == release.Experimental, b.Channel == release.Experimental)) > 0
}

// identify takes the highest of what the marks, the spec and the publisher's annotation say.
func (x *Export) identify(current *CRD) identity {
	id := current.Marks.identity()
	if !id.IsZero() && current.Marks.RolledBackTo == id.Version && !current.VersionedByOthers() {
		return id // What it keeps of the later release may make it look like that.
	}
	if current.LostMarks() {
		id.ID = x.Reported
	}
	id = x.bySpec(current, id)
	if annotated := x.annotatedVersion(current, id.ID); !annotated.IsZero() && (id.IsZero() || annotated.Compare(id.Version) > 0) {
		id = x.guessChannel(current, identity{ID: release.ID{Version: annotated}, revision: id.revision})
	}
	if id.IsZero() {
		id.ID = x.Assumed
		if id.Channel == "" && !id.IsZero() {
			id = x.guessChannel(current, id)
		}
	}
	return id
}

// bySpec goes by the marks, unless the spec is that of a higher release, which
// somebody else must then have installed.
func (x *Export) bySpec(current *CRD, marked identity) identity {
	same := x.Shipping(current)
	if len(same) == 0 || slices.ContainsFunc(same, func(c *release.Candidate) bool { return c.ID == marked.ID }) {
		return marked
	}
	if i := slices.IndexFunc(same, func(c *release.Candidate) bool { return c.Version == marked.Version }); i >= 0 {
		// Experimental over standard adds fields, which may be in use by now. The reverse is drift.
		if same[i].Channel == release.Experimental {
			marked.Channel, marked.revision = release.Experimental, marked.revision+1
		}
		return marked
	}
	lowest := slices.MinFunc(same, func(a, b *release.Candidate) int {
		return cmp.Or(compareBool(a.Version.IsPrerelease(), b.Version.IsPrerelease()), a.Version.Compare(b.Version))
	})
	if !marked.IsZero() && lowest.Version.Compare(marked.Version) < 0 {
		return marked
	}
	id := identity{ID: lowest.ID, digest: lowest.Digest, revision: marked.revision}
	if slices.ContainsFunc(same, func(c *release.Candidate) bool { return c.Version == id.Version && c.Channel != id.Channel }) {
		id.Channel, id.doubt = cmp.Or(marked.Channel, release.Standard), eitherChannel
	} else if x.published(current.Name, id.Version, release.Standard) == nil {
		id.doubt = oneChannelOnly
	}
	return id
}

// published returns a CRD as one candidate ships it, or nil.
func (x *Export) published(name string, version release.Version, channel release.Channel) *release.CRD {
	if c := x.Candidate(release.ID{Version: version, Channel: channel}); c != nil {
		return c.CRD(name)
	}
	return nil
}

// Shipping returns the candidates that ship the CRD's very spec; of those, the ones
// whose annotations match too, if any do.
func (x *Export) Shipping(current *CRD) []*release.Candidate {
	if current.Spec.PreserveUnknownFields {
		// The flag outlasts every apply of a later manifest, which leaves it out.
		pruning := *current.Definition
		pruning.Spec.PreserveUnknownFields = false
		current = New(&pruning, current.Marks)
	}
	var bySpec, byAnnotations []*release.Candidate
	for i := range x.Candidates {
		c := &x.Candidates[i]
		if published := c.CRD(current.Name); published != nil && current.HasSpecOf(published) {
			bySpec = append(bySpec, c)
			if Includes(current.Annotations, published.Annotations) {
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
