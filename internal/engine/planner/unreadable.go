package planner

import (
	"context"
	"slices"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// A release that cannot be read is no candidate. Nor is it struck out, since
// what is installed in its place could never be taken back. So there is no
// answer where it might be selected or bears on an upgrade, and elsewhere it does not matter.

// settle returns the problem, once its answer depends on no release that is unread. It fails if that depends on an unreadable one.
func (q *question) settle(ctx context.Context) (solver.Problem, error) {
	for readMore := false; ; readMore = true {
		problem, err := q.problem()
		if err != nil {
			return problem, err
		}
		hinge, err := q.hinge(problem)
		if err != nil {
			return problem, err
		}
		if hinge != nil {
			x := q.export(hinge.Export)
			if next := q.probes(x, hinge.Version); len(next) > 0 {
				if err := x.read(ctx, next); err != nil {
					return problem, plan.FaultOf(x.Name, err)
				}
				continue
			}
			u := x.listing.Unreadable[slices.IndexFunc(x.listing.Unreadable, func(u source.Unreadable) bool { return u.Version == hinge.Version })]
			err = plan.FaultOf(x.Name, u.Needed("it might be selected. To do without it, rule it out in spec.version"))
		}
		if readMore {
			return problem, errReadMore
		}
		return problem, err
	}
}

// hinge returns a release that is unread or unreadable, and might be selected; or nil.
func (q *question) hinge(problem solver.Problem) (*solver.Selection, error) {
	problem.Exports = slices.Clone(problem.Exports)
	unread := map[string][]release.Version{}
	for i, x := range q.exports {
		versions := x.prospects()
		for _, u := range x.listing.Unreadable {
			if err := x.checkUnreadable(u); err != nil {
				return nil, plan.FaultOf(x.Name, err)
			}
			if !u.Stray {
				versions = append(versions, u.Version)
			}
		}
		if len(versions) > 0 {
			unread[x.Name], problem.Exports[i].Struck = versions, x.struckInOutline(problem.Exports[i].Struck, versions, q.server)
		}
	}
	if len(unread) == 0 {
		return nil, nil
	}
	return solver.Hinge(problem, unread)
}

// checkUnreadable fails for what the solver would take for a release that is merely missing.
func (x *export) checkUnreadable(u source.Unreadable) error {
	if in := x.installed; in != nil && in.Version == u.Version &&
		(u.Moved || in.Digest != "" && u.Digest != "" && in.Digest != u.Digest) {
		return u.Needed("that version is installed, and its tag has moved")
	}
	if u.Stray && !x.fixed && x.Version.Pins(u.Version) &&
		!slices.ContainsFunc(x.Candidates, func(c release.Candidate) bool { return x.Version.Allows(c.Version) }) {
		return u.Needed("spec.version pins it")
	}
	return nil
}

// checkHistory fails where a release that cannot be read bears on how the CRDs in a view get to a candidate.
func (x *export) checkHistory(c *release.Candidate, v live.View) error {
	unread := x.listing.Hidden()
	if len(unread) == 0 || x.listing.Bare {
		return nil
	}
	for _, published := range c.CRDs {
		now := v[published.Name]
		if now == nil || x.overrides(published.Name) {
			continue // There are no objects, or the owner's conversions stand in for the publisher's.
		}
		from, _ := x.Release(now)
		lower, higher := from.Version, c.Version
		if lower.Compare(higher) > 0 {
			lower, higher = higher, lower
		}
		if err := x.listing.CheckHistory(lower, higher); err != nil {
			return err
		}
		if now.Annotations[convert.ServedAnnotation] != "" && unread[0].Version.Compare(c.Version) < 0 &&
			!slices.ContainsFunc(x.history(now.Name, c.Version), func(c convert.Dated) bool { return c.ServeOld }) {
			return unread[0].Needed("it may be why " + now.Name + " still serves an old version")
		}
	}
	return nil
}
