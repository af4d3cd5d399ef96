package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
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
}

// ask parses the objects that bear on the focus, and reads the summaries of all their releases.
func ask(ctx context.Context, client *registry.Client, objects Objects) (*question, error) {
	exports, names, err := gather(ctx, client, objects)
	if err != nil {
		return nil, err
	}
	q := &question{objects: objects.Only(names...), exports: exports}
	slices.SortFunc(q.exports, func(a, b *export) int { return cmp.Compare(a.Name, b.Name) })
	for i := range q.objects.Requirements {
		r, err := parseRequirement(&q.objects.Requirements[i])
		if err != nil {
			q.malformed = append(q.malformed, malformed(r.String(), err))
			continue
		}
		q.requirements = append(q.requirements, r)
	}
	return q, nil
}

// gather follows requires in both directions from the focus. It returns the
// exports that it came to, and their names along with those that have no CrdExtension.
func gather(ctx context.Context, client *registry.Client, objects Objects) (exports []*export, names []string, err error) {
	open := func(ctx context.Context, name string) (*export, error) {
		x, err := parseExtension(objects.Extension(name))
		if err != nil {
			return nil, fmt.Errorf("CrdExtension %s is %w: %w", name, ErrInvalid, err)
		}
		x.Fixed = slices.Contains(objects.Fixed, name)
		return x, x.list(ctx, client)
	}
	// The status of a CrdExtension tells what it requires. Where it has none yet, its source
	// is asked; if that fails, nothing can be selected from it either.
	outside := slices.DeleteFunc(slices.Clone(objects.Extensions), func(e v1alpha1.CrdExtension) bool { return slices.Contains(objects.focus(), e.Name) })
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
		opened, err := parallel.Map(ctx, sourcesAtOnce, slices.DeleteFunc(slices.Clone(next), func(name string) bool { return objects.Extension(name) == nil }), open)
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
		next = slices.DeleteFunc(slices.Compact(related), func(name string) bool { return slices.Contains(names, name) || objects.Extension(name) == nil })
	}
	return exports, names, ctx.Err()
}

func (x *export) list(ctx context.Context, client *registry.Client) error {
	releases, err := client.Releases(ctx, x.source)
	if errors.Is(err, registry.ErrNoReleases) {
		x.empty = err
		return nil
	}
	if err != nil {
		return err
	}
	if name := releases[0].Export; name != x.Name {
		return fmt.Errorf("CrdExtension %s is %w: %s holds the export %s, so it must have that name", x.Name, ErrInvalid, x.source, name)
	}
	x.requires = slices.Sorted(maps.Keys(registry.Requires(releases...)))
	x.releases = make(map[release.Version]*registry.Release, len(releases))
	for _, r := range releases {
		x.releases[r.Version] = r
		for _, channel := range r.Channels {
			x.Candidates = append(x.Candidates, channel.Candidate)
		}
	}
	return nil
}

// candidate returns the published candidate of an ID, or nil.
func (x *export) candidate(id release.ID) *release.Candidate {
	if r := x.releases[id.Version]; r != nil && r.Channel(id.Channel) != nil {
		return &r.Channel(id.Channel).Candidate
	}
	return nil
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
			return problem, x.empty
		}
		problem.Exports = append(problem.Exports, x.Export)
	}
	return problem, nil
}

func (q *question) solve() (*solver.Result, error) {
	problem, err := q.problem()
	if err != nil {
		return nil, err
	}
	return solver.Solve(problem)
}
