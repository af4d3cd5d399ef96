package solver

import (
	"slices"

	"k8s.io/apimachinery/pkg/version"

	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// A WayOut is the smallest set of changes after which some candidate suits everyone.
type WayOut struct {
	// Target is that candidate.
	Target release.ID
	// Changes has an entry for each cause that Target fails.
	Changes []Change
}

// A Change relaxes one Cause so that the target passes it. For a resource, at
// most one of its fields is set; with none, the resource itself has to go.
type Change struct {
	Cause
	// Group is the one to name, where the kind is in several.
	Group string
	// APIVersion is the one to move to, and Since the first release that serves it.
	APIVersion string
	Since      release.Version
	// Fields are those to do without.
	Fields []fieldpath.Path
}

// wayOut looks for the candidate that is cheapest to make everyone agree on.
func (r *round) wayOut(left *Requirement) *WayOut {
	causes := slices.Concat(r.terms, needsOfAll(r.admitted))
	if left != nil {
		causes = append(causes, needsOf(left)...)
	}
	var best *WayOut
	for _, o := range r.outcomes {
		way := &WayOut{Target: o.ID}
		for _, cause := range causes {
			if !cause.holds(o) {
				way.Changes = append(way.Changes, r.relax(cause, o))
			}
		}
		if !slices.ContainsFunc(way.Changes, Change.impossible) && (best == nil || way.betterThan(best, left)) {
			best = way
		}
	}
	return best
}

func (c Change) impossible() bool {
	return c.Kind == Floor || (c.Kind == Struck || c.Kind == Frozen) && c.Remedy == ""
}

func (w *WayOut) betterThan(best *WayOut, left *Requirement) bool {
	if a, b := w.cost(left), best.cost(left); a != b {
		return a < b
	}
	// A minimum is lowered as little as possible; otherwise the policy's order stands.
	lowers := slices.ContainsFunc(w.Changes, func(c Change) bool { return c.Kind == NeedsVersion })
	return lowers && w.Target.Version.Compare(best.Target.Version) > 0
}

// cost ranks changes by what they give up: nothing but an old API version, a
// choice of the owner's, a need of the one who asks, or a need of someone else.
func (w *WayOut) cost(left *Requirement) int {
	cost := 0
	for _, c := range w.Changes {
		switch {
		case c.APIVersion != "" || c.Group != "":
			cost += 4
		case c.Requirement == nil:
			cost += 5
		case c.Requirement == left:
			cost += 11 + len(c.Fields)
		default:
			cost += 16 + len(c.Fields)
		}
		if c.Kind == NeedsResource && c.APIVersion == "" && c.Group == "" && c.Fields == nil {
			cost += 1 + len(c.Resource.Fields)
		}
	}
	return cost
}

func (r *round) relax(cause Cause, target *outcome) Change {
	change := Change{Cause: cause}
	if cause.Kind != NeedsResource {
		return change
	}
	holdsAs := func(resource Resource, o *outcome) bool {
		return (&Cause{Kind: NeedsResource, Requirement: cause.Requirement, Resource: &resource}).holds(o)
	}
	crds := target.serving(cause.Resource)
	for _, crd := range crds {
		grouped := *cause.Resource
		if grouped.Group = crd.Group; holdsAs(grouped, target) {
			change.Group = crd.Group
			return change
		}
	}
	if len(crds) != 1 {
		return change
	}

	served := crds[0].Served()
	slices.SortFunc(served, func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
	for _, name := range served {
		moved := *cause.Resource
		if moved.Versions = []string{name}; holdsAs(moved, target) {
			first, _ := span(slices.DeleteFunc(slices.Clone(r.outcomes), func(o *outcome) bool {
				return !holdsAs(moved, o) || o.Version.IsPrerelease() && o != target
			}))
			change.APIVersion, change.Since = name, first.Version
			return change
		}
	}
	for _, v := range crds[0].Versions {
		bare := *cause.Resource
		if bare.Fields = nil; bare.lists(v) && holdsAs(bare, target) {
			missing := slices.DeleteFunc(slices.Clone(cause.Resource.Fields), v.Fields.Has)
			if change.Fields == nil || len(missing) < len(change.Fields) {
				change.Fields = missing
			}
		}
	}
	return change
}
