package planner

import (
	"cmp"
	"math"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// Most CRDs do not say which release they are from, and a project has hundreds of tags. How much
// those that were read differ from the cluster's tells where to look first. It rules nothing out.

// A likeness says how far the releases that were read are from some live CRDs.
type likeness struct {
	// distances are by minor, and each is that of its nearest release.
	distances map[release.Version]int
	// nearest is the lowest of the releases that differ least.
	nearest release.Version
}

func minorOf(v release.Version) release.Version { return release.NewVersion(v.Major(), v.Minor(), 0) }

func (l likeness) of(v release.Version) int {
	if d, ok := l.distances[minorOf(v)]; ok {
		return d
	}
	return math.MaxInt
}

func (x *export) likenessTo(crds []*live.CRD) likeness {
	l := likeness{distances: map[release.Version]int{}}
	for _, candidate := range x.Candidates {
		d := 0
		for _, c := range crds {
			d += distance(c, candidate.CRD(c.Name))
		}
		if l.nearest.IsZero() || d < l.of(l.nearest) {
			l.nearest = candidate.Version
		}
		l.distances[minorOf(candidate.Version)] = min(d, l.of(candidate.Version))
	}
	return l
}

// likeliest returns a batch of some unread versions: the highest patch of each minor from the
// newest down, until the releases differ more again, and then the rest of the minors that differ least.
func (x *export) likeliest(versions []release.Version, l likeness) []release.Version {
	tops := plan.Only(x.tops(isFinal), func(v release.Version) bool { return slices.Contains(versions, v) })
	if further, _ := x.around(l.nearest); len(tops) > 0 && (further.IsZero() || further.Compare(tops[len(tops)-1]) < 0) {
		return x.newest(tops)
	}
	return last(slices.SortedStableFunc(slices.Values(versions), func(a, b release.Version) int { return cmp.Compare(l.of(b), l.of(a)) }), x.batch())
}

// distance counts the fields that only one of two CRDs has, and one more for any difference at all. Published may be nil.
func distance(c *live.CRD, published *release.CRD) int {
	if published == nil {
		published = &release.CRD{}
	} else if c.HasSpecOf(published) {
		return 0
	}
	return 1 + countLacking(c.Summary(), published) + countLacking(published, c.Summary())
}

// countLacking counts the fields of one CRD that another lacks.
func countLacking(c, other *release.CRD) (n int) {
	for _, v := range c.Versions {
		var theirs fieldpath.Tree
		if same := other.Version(v.Name); same != nil {
			theirs = same.Fields
		}
		n += countMissing(theirs, v.Fields)
	}
	return n
}

// countMissing counts the fields among some that are not in all.
func countMissing(all, some fieldpath.Tree) (n int) {
	for step, below := range some {
		if _, ok := all[step]; !ok {
			n++
		}
		n += countMissing(all[step], below)
	}
	return n
}
