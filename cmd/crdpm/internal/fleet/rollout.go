package fleet

import (
	"context"
	"errors"
	"slices"

	"github.com/crdpm/crdpm/pkg/cluster"
)

// A Planned cluster has a Plan, an error, or after a failed migration both.
type Planned struct {
	Entry
	// Outcome is set only by [Fleet.Apply].
	Outcome Outcome `json:"outcome,omitempty"`
	*cluster.Plan

	// Managed is as [Connection.Managed] returns it.
	Managed string `json:"-"`
	// Connection is set from a cluster's turn to be written to, if it answered.
	Connection *Connection `json:"-"`
}

// An Outcome is how far a rollout got with a cluster.
type Outcome string

// The outcomes. Only Done and Failed clusters were written to.
const (
	Done   Outcome = "Done"
	Failed Outcome = "Failed"
	// Refused means that the check said no, and Unchecked that it gave no answer.
	Refused   Outcome = "Refused"
	Unchecked Outcome = "Unchecked"
	// Skipped passed the check, but another cluster stopped the rollout.
	Skipped Outcome = "Skipped"
)

// A Turn runs the work on one cluster, and can tell of it before and after.
type Turn func(ctx context.Context, p *Planned, work func(context.Context))

// Plan plans for all clusters side by side. It changes nothing.
func (f *Fleet) Plan(ctx context.Context) []Planned {
	return f.plan(ctx, func(ctx context.Context, c *Connection) (*cluster.Plan, error) { return c.Plan(ctx, c.Objects()) })
}

func (f *Fleet) plan(ctx context.Context, planFor func(context.Context, *Connection) (*cluster.Plan, error)) []Planned {
	return each(ctx, f, func(ctx context.Context, m member) (p Planned, _ error) {
		c, err := m.connect(ctx, f.Given)
		if err == nil {
			p.Managed = c.Managed()
			p.Plan, err = planFor(ctx, c)
		}
		return p, err
	}, func(e Entry, p Planned) Planned {
		p.Entry = e
		return p
	})
}

// Rehearse is the check before [Fleet.Apply], of all clusters side by side. It changes nothing.
func (f *Fleet) Rehearse(ctx context.Context) []Planned {
	results := f.plan(ctx, func(ctx context.Context, c *Connection) (*cluster.Plan, error) {
		objects, err := c.toApply()
		if err != nil {
			return nil, err
		}
		return c.PlanToApply(ctx, objects)
	})
	for i := range results {
		results[i].Outcome = results[i].checked()
	}
	return results
}

// Apply converges the clusters in order, up to the first that fails, but only if all have passed the rehearsal.
// It updates the results. Each is read and planned anew at its turn, which may come long after its check.
func (f *Fleet) Apply(ctx context.Context, results []Planned, write Turn) {
	if slices.ContainsFunc(results, func(p Planned) bool { return p.Outcome != Skipped }) {
		return
	}
	for i := range results {
		p := &results[i]
		write(ctx, p, func(ctx context.Context) { f.converge(ctx, p) })
		if p.Outcome != Done {
			break
		}
	}
}

func (p *Planned) checked() Outcome {
	switch {
	case p.err != nil && !errors.Is(p.err, ErrManaged):
		return Unchecked
	case p.err != nil || !p.OK():
		return Refused
	}
	return Skipped
}

func (f *Fleet) converge(ctx context.Context, p *Planned) {
	p.Plan, p.Outcome = nil, Failed
	m, err := f.member(p.Context, f.Options)
	if err == nil {
		p.Connection, err = m.connect(ctx, f.Given)
	}
	if err == nil {
		p.Plan, err = p.Connection.Converge(ctx)
	}
	p.Entry = entryOf(p.Context, err)
	if err == nil && Converged(p.Plan) {
		p.Outcome = Done
	}
}
