package planner

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/declared"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// sourcesAtOnce bounds the sources that are read side by side.
const sourcesAtOnce = 4

// A question is what was declared, in the solver's terms.
type question struct {
	// objects are those that bear on it.
	objects declared.Objects
	reading *reading
	server  release.Version
	// exports are sorted by name.
	exports      []*export
	requirements []solver.Requirement
	// malformed requirements are kept from the solver, so that they disturb no other.
	malformed []plan.Unsatisfied
	// ignored are the requirements that are only judged.
	ignored []ignoredRequirement

	// now has the CRDs of the cluster, if one is looked at, and charted what Helm still does to the foreign ones.
	now     live.View
	charted map[string]live.HelmHold
	// owners holds the export of each CRD that has one.
	owners map[string]string
	// strikes are the findings that struck candidates out.
	strikes []plan.Finding
}

// ask parses the objects that bear on the focus, and opens their sources.
func ask(ctx context.Context, r *reading, objects declared.Objects) (*question, error) {
	exports, names, err := gather(ctx, r, objects)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(exports, func(a, b *export) int { return cmp.Compare(a.Name, b.Name) })
	names = slices.DeleteFunc(names, func(name string) bool { return objects.Aside[name] != nil })
	q, about := &question{objects: objects, reading: r, exports: exports}, objects.Only(names...)
	q.objects.Extensions, q.objects.Requirements = about.Extensions, about.Requirements
	if objects.RequirementsOf != nil {
		q.objects.Requirements, err = objects.RequirementsOf(ctx, names...)
	}
	return q, err
}

// gather follows requires in both directions from the focus. It returns the
// exports that it came to, and their names along with those that have no CrdExtension.
func gather(ctx context.Context, sources source.Opener, objects declared.Objects) (exports []*export, names []string, err error) {
	openOne := func(ctx context.Context, name string) (*export, error) {
		if fault := objects.Aside[name]; fault != nil {
			return openAside(ctx, sources, *objects.Extension(name), fault), nil
		}
		x, err := openExport(ctx, sources, objects.Extension(name))
		if err == nil && slices.Contains(objects.Fixed, name) {
			x.leave()
		}
		return x, plan.FaultOf(name, err)
	}
	// The status of a CrdExtension tells what it requires. Where it has none yet, its source
	// is asked; if that fails, nothing can be selected from it either.
	next := objects.InFocus()
	outside := plan.Only(objects.Extensions, func(e v1alpha1.CrdExtension) bool { return !slices.Contains(next, e.Name) })
	requires, _ := parallel.Map(ctx, sourcesAtOnce, outside, func(ctx context.Context, e v1alpha1.CrdExtension) ([]string, error) {
		if e.Status.ObservedGeneration <= 0 {
			if x, err := openOne(ctx, e.Name); err == nil && (x.listing.Bare || x.read(ctx, x.listing.Unread) == nil) { // Any release may be the installed one.
				return x.requires, nil
			}
		}
		return e.Status.Requires, nil
	})

	hasExtension := func(name string) bool { return objects.Extension(name) != nil }
	for len(next) > 0 && ctx.Err() == nil {
		names = append(names, next...)
		opened, err := parallel.Map(ctx, sourcesAtOnce, plan.Only(next, hasExtension), openOne)
		if err != nil {
			return nil, nil, err
		}
		var related []string
		for _, x := range opened {
			exports, related = append(exports, x), append(related, x.requires...)
			for i := range requires {
				if slices.Contains(requires[i], x.Name) {
					related = append(related, outside[i].Name)
				}
			}
		}
		slices.Sort(related)
		next = plan.Only(slices.Compact(related), func(name string) bool { return hasExtension(name) && !slices.Contains(names, name) })
	}
	return exports, names, ctx.Err()
}

// admit parses the requirements, and sorts out those that do not steer.
func (q *question) admit(s declared.Steering) {
	for i := range q.objects.Requirements {
		r, err := declared.ParseRequirement(&q.objects.Requirements[i])
		switch why := s.Excludes(&q.objects.Requirements[i]); {
		case why != "":
			q.ignored = append(q.ignored, ignoredRequirement{r, why, err})
		case err != nil:
			q.malformed = append(q.malformed, malformed(&r, err))
		default:
			q.requirements = append(q.requirements, r)
		}
	}
}

func (q *question) export(name string) *export {
	if i, found := slices.BinarySearchFunc(q.exports, name, func(x *export, name string) int { return cmp.Compare(x.Name, name) }); found {
		return q.exports[i]
	}
	return nil
}

// groups returns the API groups of all exports.
func (q *question) groups() map[string]bool {
	groups := map[string]bool{}
	for _, x := range q.exports {
		maps.Copy(groups, x.groups())
	}
	return groups
}

// identify takes in what the cluster has of each export.
func (q *question) identify(now live.View) error {
	q.now, q.owners = now, map[string]string{}
	for name, c := range now {
		q.owners[name] = c.Marks.Export
	}
	for _, x := range q.exports {
		x.installed = x.InstalledIn(now)
		x.abandonUpgrade(now)
		q.holdIfForeign(x, now)
		if x.listing.Stale {
			x.keepToInstalled(solver.Obstacle{Reason: "the registry cannot be read", Remedy: "bring the registry back"})
		}
	}
	for _, x := range q.exports {
		if x.fault != nil {
			q.protectAside(x)
		} else if err := x.checkDigest(now); err != nil {
			return plan.FaultOf(x.Name, err)
		}
	}
	return nil
}
