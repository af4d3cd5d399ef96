package cluster

import (
	"context"
	"fmt"

	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
	"github.com/crdpm/crdpm/solver"
)

// Assumptions describe a cluster to Solve.
type Assumptions struct {
	// Installed holds the installed candidate of each export that has one.
	Installed map[string]release.ID
	// Kubernetes is the server's version. If it is zero, every release suits it.
	Kubernetes release.Version
}

// Solve selects releases for a cluster that it does not look at.
func Solve(ctx context.Context, client *registry.Client, objects Objects, assume Assumptions) (*Answer, error) {
	q, err := ask(ctx, &sources{base: client}, objects)
	if err != nil {
		return nil, err
	}
	q.server = assume.Kubernetes
	q.admit(newSteering(q.objects))
	for name, id := range assume.Installed {
		x := q.export(name)
		if x == nil {
			return nil, fmt.Errorf("%s is said to be installed, but has no CrdExtension", name)
		}
		if c := x.candidate(id); c != nil {
			x.Installed = x.Installed.After(c)
			for _, crd := range c.CRDs {
				q.owners[crd.Name] = name
			}
		} else {
			x.Installed = &solver.Installed{ID: id}
		}
	}
	result, err := q.solve()
	if err == nil {
		err = q.confirm(ctx, result)
	}
	if err != nil {
		return nil, err
	}
	return new(q.answer(result)), nil
}

// Why accounts for what the answer selects of one export.
func (a *Answer) Why(export string) (*solver.Account, error) {
	if a.question == nil || a.question.export(export) == nil {
		return nil, fmt.Errorf("there is no CrdExtension for %s; `crdpm add` prints one", export)
	}
	problem, err := a.question.problem()
	if err != nil {
		return nil, err
	}
	return solver.Why(problem, export)
}

// Exports names those that the answer is about, sorted.
func (a *Answer) Exports() []string { return a.question.objects.Exports() }
