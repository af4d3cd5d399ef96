package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/fleet"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// metered runs work with its progress on stderr.
func (a *app) metered(ctx context.Context, work func(context.Context)) {
	meter := newMeter(a.stderr, takesEscapes(a.stderr))
	defer meter.close()
	work(cluster.WithProgress(ctx, meter.update))
}

func (a *app) planFleet(ctx context.Context, f *fleet.Fleet, output view, yes func(*cluster.Plan) bool) error {
	return askAll(ctx, a, f, func(ctx context.Context) []fleet.Planned {
		results := f.Plan(ctx)
		for _, export := range distinct(results, func(c fleet.Planned) string { return c.Managed }) {
			where := distinct(plan.Only(results, func(c fleet.Planned) bool { return c.Managed == export }), fleet.Planned.Name)
			a.noteManaged(text.List(where, 5), export)
		}
		return results
	}, output, tellPlans, func(c fleet.Planned) bool { return yes(c.Plan) })
}

func (a *app) applyFleet(ctx context.Context, f *fleet.Fleet, output view) error {
	defer a.relayStderr()()
	a.note("Checking %s", text.Count(len(f.Contexts), "cluster"))
	var untold error
	results := sideBySide(ctx, a, f, f.Rehearse)
	f.Apply(ctx, results, func(ctx context.Context, c *fleet.Planned, work func(context.Context)) {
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
