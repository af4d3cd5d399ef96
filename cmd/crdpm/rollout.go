package main

import (
	"context"
	"errors"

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

func (a *app) planFleet(ctx context.Context, f *fleet.Fleet, output format, yes func(*cluster.Plan) bool) error {
	var v verdict
	results := f.Plan(ctx, func(ctx context.Context, p *fleet.Planned, work func(context.Context)) {
		a.check(ctx, p, work)
		if p.Connection != nil {
			a.noteManaged(p.Connection)
		}
		v.add(p.Err(), func() bool { return yes(p.Plan) })
	})
	err := report(a.stdout, output, clusters[fleet.Planned]{results}, func(p *page, all clusters[fleet.Planned]) {
		for _, c := range all.Clusters {
			tellCluster(p, c, toTake)
		}
	})
	if err != nil {
		return err
	}
	return v.err()
}

func (a *app) applyFleet(ctx context.Context, f *fleet.Fleet, output format) error {
	var untold error
	results := f.Apply(ctx, a.check, func(ctx context.Context, c *fleet.Planned, work func(context.Context)) {
		a.note("Applying to %s", c.Context)
		a.metered(ctx, work)
		if output == formatText {
			// A rollout can take long, and be killed: what is done is told at once.
			untold = errors.Join(untold, report(a.stdout, output, *c, func(p *page, c fleet.Planned) { tellCluster(p, c, took); p.gap() }))
		}
		a.noteUnguarded(ctx, c.Connection, c.Plan)
	})
	var v verdict
	for _, c := range results {
		v.add(c.Err(), func() bool { return c.Outcome == fleet.Done })
	}
	v.add(errors.Join(untold, report(a.stdout, output, clusters[fleet.Planned]{results}, tellRollout)), func() bool { return true })
	return v.err()
}

func tellCluster(p *page, c fleet.Planned, closing string) {
	p.gap()
	p.styled(bold, "== "+c.Context)
	p.line("")
	if c.Plan != nil {
		tellPlan(closing)(p, c.Plan)
	}
	if c.Error != "" {
		p.paragraph(c.Error)
	}
}

var outcomes = map[fleet.Outcome]string{
	fleet.Done:      "done",
	fleet.Failed:    "failed, and may be partly changed",
	fleet.Refused:   "not changed: the check says no",
	fleet.Unchecked: "not changed: it could not be checked",
	fleet.Skipped:   "not changed",
}

func tellRollout(p *page, all clusters[fleet.Planned]) {
	rows := [][]string{{"CONTEXT", "OUTCOME"}}
	for _, c := range all.Clusters {
		rows = append(rows, []string{c.Context, outcomes[c.Outcome]})
		if c.Outcome == fleet.Refused && c.Plan != nil {
			tellCluster(p, c, "%s not taken.")
		}
	}
	p.gap()
	p.table("", rows)
}
