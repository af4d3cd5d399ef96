package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/fleet"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// metered runs work with its progress on stderr.
func (a *app) metered(ctx context.Context, work func(context.Context)) {
	meter := newMeter(a.stderr, takesEscapes(a.stderr))
	defer meter.close()
	work(cluster.WithProgress(ctx, meter.update))
}

// check is a cluster's turn to be planned for.
func (a *app) check(ctx context.Context, p *fleet.Planned, work func(context.Context)) {
	a.note("Checking %s", p.Context)
	a.metered(ctx, work)
}

func (a *app) planFleet(ctx context.Context, f *fleet.Fleet, output view, yes func(*cluster.Plan) bool) error {
	var v verdict
	results := f.Plan(ctx, func(ctx context.Context, p *fleet.Planned, work func(context.Context)) {
		a.check(ctx, p, work)
		if p.Connection != nil {
			a.noteManaged(p.Connection)
		}
		v.add(p.Err(), func() bool { return yes(p.Plan) })
	})
	if err := reportAs(a.stdout, output, clusters[fleet.Planned]{results}, tellPlans); err != nil {
		return err
	}
	return v.err()
}

func (a *app) applyFleet(ctx context.Context, f *fleet.Fleet, output view) error {
	var untold error
	results := f.Apply(ctx, a.check, func(ctx context.Context, c *fleet.Planned, work func(context.Context)) {
		a.note("Applying to %s", c.Context)
		a.metered(ctx, work)
		if output.format == formatText {
			// A rollout can take long, and be killed: what is done is told at once.
			untold = errors.Join(untold, reportAs(a.stdout, output, *c, tellTurn))
			fmt.Fprintln(a.stdout)
		}
		a.noteUnguarded(ctx, c.Connection, c.Plan)
	})
	var v verdict
	for _, c := range results {
		v.add(c.Err(), func() bool { return c.Outcome == fleet.Done })
	}
	v.add(errors.Join(untold, reportAs(a.stdout, output, clusters[fleet.Planned]{results}, tellRollout)), func() bool { return true })
	return v.err()
}
