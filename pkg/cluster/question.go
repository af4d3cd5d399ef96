package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
	"github.com/crdpm/crdpm/solver"
)

// sourcesAtOnce bounds the repositories that are listed side by side.
const sourcesAtOnce = 4

// A question is Objects in the solver's terms.
type question struct {
	// exports are sorted by name.
	exports      []*export
	requirements []solver.Requirement
	// malformed requirements are kept from the solver, so that they disturb no other.
	malformed []Unsatisfied
}

// ask parses the objects and reads the summaries of all their releases.
func ask(ctx context.Context, client *registry.Client, objects Objects) (*question, error) {
	q := &question{}
	for i := range objects.Extensions {
		x, err := parseExtension(&objects.Extensions[i])
		if err != nil {
			return nil, fmt.Errorf("CrdExtension %s is %w: %w", objects.Extensions[i].Name, ErrInvalid, err)
		}
		q.exports = append(q.exports, x)
	}
	slices.SortFunc(q.exports, func(a, b *export) int { return cmp.Compare(a.Name, b.Name) })
	for i := range objects.Requirements {
		r, err := parseRequirement(&objects.Requirements[i])
		if err != nil {
			q.malformed = append(q.malformed, malformed(r.String(), err))
			continue
		}
		q.requirements = append(q.requirements, r)
	}
	return q, parallel.Each(ctx, sourcesAtOnce, q.exports, func(ctx context.Context, x *export) error { return x.list(ctx, client) })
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

func (q *question) solve() (*solver.Result, error) {
	problem := solver.Problem{Requirements: q.requirements}
	for _, x := range q.exports {
		if x.empty != nil && x.Installed == nil {
			return nil, x.empty
		}
		problem.Exports = append(problem.Exports, x.Export)
	}
	return solver.Solve(problem), nil
}

// Assumptions describe a cluster to Solve.
type Assumptions struct {
	// Installed holds the installed candidate of each export that has one.
	Installed map[string]release.ID
}

// Solve selects releases for a cluster that it does not look at.
func Solve(ctx context.Context, client *registry.Client, objects Objects, assume Assumptions) (*Answer, error) {
	q, err := ask(ctx, client, objects)
	if err != nil {
		return nil, err
	}
	for name, id := range assume.Installed {
		x := q.export(name)
		if x == nil {
			return nil, fmt.Errorf("%s is said to be installed, but has no CrdExtension", name)
		}
		if c := x.candidate(id); c != nil {
			x.Installed = x.Installed.After(c)
		} else {
			x.Installed = &solver.Installed{ID: id}
		}
	}
	result, err := q.solve()
	if err != nil {
		return nil, err
	}
	return new(q.answer(result)), nil
}
