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

	// Connection is nil where the cluster did not answer.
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

// Plan plans for one cluster after the other. It changes nothing.
func (f *Fleet) Plan(ctx context.Context, turn Turn) []Planned {
	return f.plan(ctx, turn, func(ctx context.Context, c *Connection) (*cluster.Plan, error) { return c.Plan(ctx, c.Objects()) })
}

func (f *Fleet) plan(ctx context.Context, turn Turn, planFor func(context.Context, *Connection) (*cluster.Plan, error)) []Planned {
	results := make([]Planned, len(f.Contexts))
	f.each(ctx, func(i int, entry Entry, c *Connection) { results[i] = Planned{Entry: entry, Connection: c} })
	for i := range results {
		p := &results[i]
		turn(ctx, p, func(ctx context.Context) {
			if p.Connection == nil {
				return
			}
			var err error
			p.Plan, err = planFor(ctx, p.Connection)
			p.fail(err)
		})
	}
	return results
}

// Apply checks every cluster, and only if all pass converges them in order, up
// to the first that fails. Each is read and planned anew at its turn, which may
// come long after its check.
func (f *Fleet) Apply(ctx context.Context, check, write Turn) []Planned {
	results := f.plan(ctx, check, func(ctx context.Context, c *Connection) (*cluster.Plan, error) {
		objects, err := c.toApply()
		if err != nil {
			return nil, err
		}
		return c.PlanToApply(ctx, objects)
	})
	for i := range results {
		results[i].Outcome = results[i].checked()
	}
	if slices.ContainsFunc(results, func(p Planned) bool { return p.Outcome != Skipped }) {
		return results
	}
	for i := range results {
		p := &results[i]
		write(ctx, p, func(ctx context.Context) { f.converge(ctx, p) })
		if p.Outcome != Done {
			break
		}
	}
	return results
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
	var err error
	p.Plan, p.Outcome = nil, Failed
	if p.Connection, err = f.connect(ctx, p.Context); err == nil {
		p.Plan, err = p.Connection.Converge(ctx)
	}
	p.fail(err)
	if err == nil && Converged(p.Plan) {
		p.Outcome = Done
	}
}
