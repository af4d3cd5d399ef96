package planner

import (
	"context"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// minorsForAdvice is how many of a bare source's nearest minors, and of its newest, are read for no more than a message.
const minorsForAdvice = 3

// readToExplain reads what it takes to tell a result, whose selection is settled: a way out names other releases.
func (q *question) readToExplain(ctx context.Context, result *solver.Result) error {
	conflicts := slices.Concat(result.Held, result.Unsatisfied)
	// What any release requires orders the exports, and that matters where one with a choice requires another.
	tangled := slices.ContainsFunc(q.exports, func(x *export) bool { return len(x.requires) > 0 && (!x.pinned() || len(conflicts) > 0) })
	return q.readEach(ctx, func(x *export) []release.Version {
		asked := q.objects.Explained == x.Name
		inConflict := slices.ContainsFunc(conflicts, func(c solver.Conflict) bool { return c.Export == x.Name })
		inUse := slices.ContainsFunc(q.strikes, func(f plan.Finding) bool { return f.Export == x.Name && f.Type == v1alpha1.FindingInUse })
		switch {
		case x.listing.Stale:
		case !x.listing.Bare && (asked || inConflict || inUse || tangled):
			return x.listing.Unread
		case inUse:
			return slices.Concat(q.landmarks(x), x.waysThrough())
		case asked || inConflict && x.frozen == nil:
			return q.landmarks(x)
		}
		return nil
	})
}

// landmarks returns the few releases that a way out is most likely to name.
func (q *question) landmarks(x *export) []release.Version {
	start := x.floor()
	if start.IsZero() {
		start = x.Version.Pin()
	}
	reaches := func(minimum release.Version) func(release.Version) bool {
		return func(v release.Version) bool { return isFinal(v) && v.Reaches(minimum) }
	}
	tops := x.tops(isFinal)
	versions := slices.Clone(last(tops, minorsForAdvice))
	if near := plan.Only(tops, reaches(start)); !start.IsZero() {
		versions = append(versions, near[:min(len(near), minorsForAdvice)]...)
	}
	for _, r := range q.requirements {
		if r.Export != x.Name || r.MinVersion.IsZero() {
			continue
		}
		if i := slices.IndexFunc(x.listing.Versions, reaches(r.MinVersion)); i >= 0 {
			versions = append(versions, x.listing.Versions[i])
		}
	}
	return versions
}

// waysThrough returns a release of each minor between the installed one and those that are struck out.
func (x *export) waysThrough() (versions []release.Version) {
	tops := x.tops(isFinal)
	for id := range x.struck {
		versions = append(versions, between(tops, x.floor(), id.Version)...)
	}
	return versions
}

// caveat qualifies a conflict's message, which speaks as if the releases that were read were all.
func (q *question) caveat(c solver.Conflict) string {
	x := q.export(c.Export)
	if x == nil || !x.listing.Bare || len(x.listing.Unread) == 0 || x.frozen != nil {
		return ""
	}
	return fmt.Sprintf("\nThis goes by the %d of the %d releases of %s that were fetched.", x.countRead(), len(x.listing.Versions), x.Name)
}
