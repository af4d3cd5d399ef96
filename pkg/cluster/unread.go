package cluster

import (
	"errors"
	"slices"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
	"github.com/crdpm/crdpm/solver"
)

// A release that cannot be read is no candidate. Nor is it struck out, since
// what is installed in its place could never be taken back. So there is no
// answer where it might be selected or bears on an upgrade, and elsewhere it does not matter.

// checkBadTags fails if the answer to the problem depends on one.
func (q *question) checkBadTags(problem solver.Problem) error {
	unread := map[string][]release.Version{}
	for _, x := range q.exports {
		for _, b := range x.listing.Bad {
			if err := x.checkBadTag(b); err != nil {
				return faultOf(x.Name, err)
			}
			if !b.Stray {
				unread[x.Name] = append(unread[x.Name], b.Version)
			}
		}
	}
	if len(unread) == 0 {
		return nil
	}
	hinge, err := solver.Hinge(problem, unread)
	if hinge == nil {
		return err
	}
	bad := q.export(hinge.Export).listing.Bad
	b := bad[slices.IndexFunc(bad, func(b *registry.BadTag) bool { return b.Version == hinge.Version })]
	return faultOf(hinge.Export, b.Needed("it might be selected. To do without it, rule it out in spec.version"))
}

// checkBadTag fails for what the solver would take for a release that is merely missing.
func (x *export) checkBadTag(b *registry.BadTag) error {
	if in := x.Installed; in != nil && in.Version == b.Version &&
		(errors.Is(b, registry.ErrMoved) || in.Digest != "" && b.Digest != "" && in.Digest != b.Digest) {
		return b.Needed("that version is installed, and its tag has moved")
	}
	if b.Stray && !x.Fixed && x.Version.Pins(b.Version) &&
		!slices.ContainsFunc(x.Candidates, func(c release.Candidate) bool { return x.Version.Allows(c.Version) }) {
		return b.Needed("spec.version pins it")
	}
	return nil
}

// checkHistory fails where a release that cannot be read bears on how the CRDs in a view get to a candidate.
func (x *export) checkHistory(c *release.Candidate, v view) error {
	unread := x.listing.Unread()
	if len(unread) == 0 {
		return nil
	}
	for _, published := range c.CRDs {
		live := v[published.Name]
		if live == nil || slices.ContainsFunc(x.conversions, func(own release.Conversion) bool { return own.CRD == published.Name }) {
			continue // There are no objects, or the owner's conversions stand in for the publisher's.
		}
		if err := x.listing.CheckHistory(x.identifyCRD(live).Version, c.Version); err != nil {
			return err
		}
		if live.Annotations[convert.ServedAnnotation] != "" && unread[0].Version.Compare(c.Version) < 0 &&
			!slices.ContainsFunc(x.historyOf(live.Name, c.Version).conversions, func(c release.Conversion) bool { return c.ServeOld }) {
			return unread[0].Needed("it may be why " + live.Name + " still serves an old version")
		}
	}
	return nil
}
