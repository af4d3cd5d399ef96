package planner

import (
	"maps"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// The releases of a bare source are costly to read, and say nothing of each other. The solver tells which
// unread one it would like best. Where resources are asked for, the search halves the distance, as [solver.Export.Steady] allows.

// maxBatch bounds what one step of a search reads, and so what it may read in vain.
const maxBatch = 8

// bareBasis is basis, once a pin is read. Without one, the newest release tells the API groups.
func (x *export) bareBasis() []release.Version {
	if !x.pinned() {
		tops := x.tops(x.mayChoose)
		if first := x.unread(append([]release.Version{x.Reported.Version}, last(tops, 1)...)); len(first) > 0 {
			return first
		} else if len(x.Candidates)+len(x.listing.Rejected) == 0 {
			return x.newest(tops)
		}
	}
	for _, c := range x.Conversions {
		if next := x.toConvert(c); len(next) > 0 {
			return next
		}
	}
	return nil
}

// toConvert looks for a release with the CRD of one of the owner's conversions, and for the last to serve a version that it keeps.
func (x *export) toConvert(c release.Conversion) []release.Version {
	shipped := false
	var serving release.Version
	for _, candidate := range x.listing.Candidates {
		published := candidate.CRD(c.CRD)
		if shipped = shipped || published != nil; published != nil && slices.Contains(published.Served(), c.From) {
			serving = candidate.Version
		}
	}
	switch keeps := c.ServeOld && c.From != c.To; {
	case !shipped || keeps && serving.IsZero():
		return x.newest(x.tops(isFinal))
	case keeps:
		if _, above := x.around(serving); !above.IsZero() {
			return spread(between(x.listing.Unread, serving, above), 1)
		}
	}
	return nil
}

func isFinal(v release.Version) bool { return !v.IsPrerelease() }

// mayChoose reports whether spec.version lets the solver choose a version.
func (x *export) mayChoose(v release.Version) bool {
	return x.Version.Allows(v) && (isFinal(v) || x.Version.Invites(v))
}

// tops returns, for each minor, the highest listed version that passes a test.
func (x *export) tops(test func(release.Version) bool) (tops []release.Version) {
	for _, v := range plan.Only(x.listing.Versions, test) {
		if n := len(tops) - 1; n >= 0 && tops[n].Major() == v.Major() && tops[n].Minor() == v.Minor() {
			tops = tops[:n]
		}
		tops = append(tops, v)
	}
	return tops
}

// batch grows with what has been read, so that a long search takes few steps.
func (x *export) batch() int { return min(1+x.countRead()/4, maxBatch) }

// newest returns a batch of the highest unread among some versions.
func (x *export) newest(versions []release.Version) []release.Version {
	return last(x.unread(versions), x.batch())
}

// around returns the versions of the nearest candidates below and above one, pre-releases aside. Each is zero if there is none.
func (x *export) around(v release.Version) (below, above release.Version) {
	for _, c := range x.Candidates {
		switch order := c.Version.Compare(v); {
		case c.Version.IsPrerelease():
		case order < 0:
			below = c.Version
		case order > 0:
			return below, c.Version
		}
	}
	return below, above
}

// prospects returns the unread versions that the solver may choose.
func (x *export) prospects() []release.Version {
	return between(plan.Only(x.listing.Unread, x.mayChoose), x.prehistory(), release.Version{})
}

// prehistory returns a version up to which a project is taken to have had no CRDs, or zero. That is
// where two tags in a row are strays, and nothing that was read before them is a release. One alone may be a slip.
func (x *export) prehistory() (end release.Version) {
	if len(x.Candidates) == 0 || len(x.listing.Unread) == 0 {
		return end
	}
	isStray := func(v release.Version) bool {
		return slices.ContainsFunc(x.listing.Unreadable, func(u source.Unreadable) bool { return u.Stray && u.Version == v })
	}
	early := plan.Only(between(x.listing.Versions, end, x.Candidates[0].Version), x.mayChoose)
	for i := 1; i < len(early); i++ {
		if isStray(early[i-1]) && isStray(early[i]) {
			end = early[i]
		}
	}
	return end
}

// struckInOutline adds to what is struck out the channels that some versions cannot have, or not for the server.
func (x *export) struckInOutline(struck map[release.ID]solver.Obstacle, versions []release.Version, server release.Version) map[release.ID]solver.Obstacle {
	if !x.listing.Bare {
		return struck
	}
	possible := map[release.ID]bool{}
	for _, c := range x.listing.Outlines {
		possible[c.ID] = server.IsZero() || c.Kubernetes.Allows(server)
	}
	struck = maps.Clone(struck)
	for _, version := range versions {
		for _, channel := range release.Channels() {
			if id := (release.ID{Version: version, Channel: channel}); !possible[id] {
				struck[id] = solver.Obstacle{}
			}
		}
	}
	return struck
}

// probes returns what to read, given a version that the solver would select if it were all
// that anybody could wish for. It returns nothing if that is unreadable, and cannot be ruled out.
func (q *question) probes(x *export, wished release.Version) []release.Version {
	if q.reading.probes == nil {
		q.reading.probes = map[string]int{}
	}
	tries := q.reading.probes[x.Name]
	q.reading.probes[x.Name]++
	itself := x.unread([]release.Version{wished})
	if tries == 0 && len(itself) > 0 {
		return itself
	}

	below, above := x.around(wished)
	gap, descends := between(x.prospects(), below, above), solver.Policy(x.Spec.UpgradePolicy) == solver.Latest
	if early := x.lastBadBefore(above); below.IsZero() && !descends && !early.IsZero() {
		// Old tags often hold nothing, so look for where the releases begin.
		if rest := between(gap, early, above); len(rest) > 0 {
			return rest[(len(rest)-1)/2:][:min(2, len(rest))]
		}
	}
	if len(itself) == 0 {
		return nil
	}
	at := slices.Index(gap, wished)
	if descends {
		gap = gap[:at+1]
		slices.Reverse(gap)
	} else {
		gap = gap[at:]
	}
	needsResources := slices.ContainsFunc(q.requirements, func(r solver.Requirement) bool { return r.Export == x.Name && len(r.Resources) > 0 })
	refused := slices.ContainsFunc(q.reading.refusals, func(r refusal) bool { return r.export == x.Name })
	tops := x.tops(x.mayChoose)
	tops = plan.Only(gap, func(v release.Version) bool { return slices.Contains(tops, v) })
	switch {
	case !needsResources || refused:
		return gap[:min(len(gap), x.batch())]
	case len(tops) > 0:
		return spread(tops, min(1+tries/maxBatch, maxBatch))
	}
	return spread(gap, 1)
}

// lastBadBefore returns the highest version below another under which no release can be read, or zero.
func (x *export) lastBadBefore(high release.Version) (bad release.Version) {
	for _, u := range x.listing.Unreadable {
		if !high.IsZero() && u.Version.Compare(high) < 0 {
			bad = u.Version
		}
	}
	return bad
}

// spread returns up to n of the versions, which part them evenly.
func spread(versions []release.Version, n int) (picks []release.Version) {
	n = min(n, len(versions))
	for i := range n {
		picks = append(picks, versions[(i+1)*len(versions)/(n+1)])
	}
	return picks
}

func last(versions []release.Version, n int) []release.Version {
	return versions[max(len(versions)-n, 0):]
}
