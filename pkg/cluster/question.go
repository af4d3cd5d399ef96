package cluster

import (
	"cmp"
	"context"
	"slices"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
	"github.com/crdpm/crdpm/solver"
)

// sourcesAtOnce bounds the repositories that are listed side by side.
const sourcesAtOnce = 4

// A question is Objects in the solver's terms.
type question struct {
	// objects are those that bear on it.
	objects Objects
	server  release.Version
	// exports are sorted by name.
	exports      []*export
	requirements []solver.Requirement
	// malformed requirements are kept from the solver, so that they disturb no other.
	malformed []Unsatisfied
	// bystanders are the requirements that are only judged.
	bystanders []bystander

	// owners holds the export of each CRD that has one.
	owners map[string]string
	// strikes are the findings that struck candidates out.
	strikes []v1alpha1.Finding
	// confirmed are the releases whose tags were found unmoved.
	confirmed []*registry.Release
}

// ask parses the objects that bear on the focus, and reads the summaries of all their releases.
func ask(ctx context.Context, from *sources, objects Objects) (*question, error) {
	if objects.own {
		return askOfOwnKinds()
	}
	exports, names, err := gather(ctx, from, objects)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(exports, func(a, b *export) int { return cmp.Compare(a.Name, b.Name) })
	names = only(names, func(name string) bool { return objects.aside[name] == nil })
	q := &question{objects: objects.Only(names...), exports: exports, owners: map[string]string{}}
	if objects.RequirementsOf != nil {
		q.objects.Requirements, err = objects.RequirementsOf(ctx, names...)
	}
	return q, err
}

// admit parses the requirements, and sorts out those that do not steer.
func (q *question) admit(s steering) {
	for i := range q.objects.Requirements {
		r, err := parseRequirement(&q.objects.Requirements[i])
		switch why := s.excludes(&q.objects.Requirements[i]); {
		case why != "":
			q.bystanders = append(q.bystanders, bystander{r, why, err})
		case err != nil:
			q.malformed = append(q.malformed, malformed(&r, err))
		default:
			q.requirements = append(q.requirements, r)
		}
	}
}

// gather follows requires in both directions from the focus. It returns the
// exports that it came to, and their names along with those that have no CrdExtension.
func gather(ctx context.Context, from *sources, objects Objects) (exports []*export, names []string, err error) {
	open := func(ctx context.Context, name string) (*export, error) {
		if objects.aside[name] != nil {
			return from.openAside(ctx, objects, name), nil
		}
		x, err := from.open(ctx, objects, name)
		return x, faultOf(name, err)
	}
	// The status of a CrdExtension tells what it requires. Where it has none yet, its source
	// is asked; if that fails, nothing can be selected from it either.
	outside := slices.DeleteFunc(slices.Clone(objects.Extensions), func(e v1alpha1.CrdExtension) bool {
		return slices.Contains(objects.focus(), e.Name)
	})
	requires, _ := parallel.Map(ctx, sourcesAtOnce, outside, func(ctx context.Context, e v1alpha1.CrdExtension) ([]string, error) {
		if e.Status.ObservedGeneration <= 0 {
			if x, err := open(ctx, e.Name); err == nil {
				return x.requires, nil
			}
		}
		return e.Status.Requires, nil
	})

	for next := objects.focus(); len(next) > 0 && ctx.Err() == nil; {
		names = append(names, next...)
		opened, err := parallel.Map(ctx, sourcesAtOnce,
			slices.DeleteFunc(slices.Clone(next), func(name string) bool { return objects.Extension(name) == nil }), open)
		if err != nil {
			return nil, nil, err
		}
		var related []string
		for _, x := range opened {
			exports = append(exports, x)
			related = append(related, x.requires...)
			for i := range requires {
				if slices.Contains(requires[i], x.Name) {
					related = append(related, outside[i].Name)
				}
			}
		}
		slices.Sort(related)
		next = slices.DeleteFunc(slices.Compact(related), func(name string) bool {
			return slices.Contains(names, name) || objects.Extension(name) == nil
		})
	}
	return exports, names, ctx.Err()
}

func (q *question) export(name string) *export {
	i, found := slices.BinarySearchFunc(q.exports, name, func(x *export, name string) int { return cmp.Compare(x.Name, name) })
	if !found {
		return nil
	}
	return q.exports[i]
}

func (q *question) problem() (solver.Problem, error) {
	problem := solver.Problem{Requirements: q.requirements, Kubernetes: q.server}
	for _, x := range q.exports {
		if x.empty != nil && x.Installed == nil {
			return problem, faultOf(x.Name, x.empty)
		}
		if err := x.weighGates(); err != nil {
			return problem, faultOf(x.Name, err)
		}
		problem.Exports = append(problem.Exports, x.withStandIns(true))
	}
	return problem, nil
}

// groups returns the API groups of all candidates.
func (q *question) groups() map[string]bool {
	groups := map[string]bool{}
	for _, x := range q.exports {
		for _, c := range x.Candidates {
			for _, crd := range c.CRDs {
				groups[crd.Group] = true
			}
		}
	}
	return groups
}

// behold takes in what the cluster has of each export.
func (q *question) behold(live view) error {
	for name, crd := range live {
		q.owners[name] = crd.marks.export
	}
	for _, x := range q.exports {
		x.Installed = x.identify(live)
		q.freezeForeign(x, live)
	}
	for _, x := range q.exports {
		if x.fault != nil {
			q.shield(x)
		} else if err := x.checkDigest(); err != nil {
			return faultOf(x.Name, err)
		}
	}
	return nil
}

// tends reports whether a CRD, given with the export that has marked it, is in this run's care.
func (q *question) tends(crd, owner string) bool {
	return slices.ContainsFunc(q.exports, func(x *export) bool { return x.tended() && (owner == x.Name || owner == "" && x.ships(crd)) })
}
