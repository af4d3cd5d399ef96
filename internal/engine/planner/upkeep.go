package planner

import (
	"context"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/declared"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
)

// addUpkeep adds what earlier runs left to do, and what this one will.
func (d *draft) addUpkeep() {
	d.Scope = plan.Scope{}
	for _, x := range plan.Only(d.exports, (*export).tended) {
		d.Scope[x.Name] = plan.Only(x.published(), x.Ships)
	}
	inScope := func(c *live.CRD) bool { return d.Scope.Has(c.Name, c.Marks.Export) }
	d.Migrations = migrations(d.after.Where(inScope))
	d.Fences = live.Names(d.after.Where(func(c *live.CRD) bool { return inScope(c) && c.Fenced != nil }))
	d.Retreats = live.Names(d.examiner.Live.Where(func(c *live.CRD) bool {
		first := slices.IndexFunc(d.Steps, func(s plan.Step) bool { return s.CRD == c.Name })
		return inScope(c) && c.Bridge != nil && (first < 0 || c.Bridge.Breached || !d.Steps[first].GoesOnWith(c.Bridge))
	}))
}

func migrations(crds []*live.CRD) []plan.Migration {
	due := []plan.Migration{}
	for _, c := range crds {
		if m, ok := plan.MigrationOf(c); ok {
			due = append(due, m)
		}
	}
	return due
}

// Migrations plans those that the exports of the CrdExtensions are due. It reads no source.
func (p *Planner) Migrations(ctx context.Context, objects declared.Objects) (*plan.Plan, error) {
	now, err := p.Cluster.CRDs(ctx, func(_, export string) bool { return objects.Tends(export) })
	if err != nil {
		return nil, err
	}
	due := migrations(now.Where(func(*live.CRD) bool { return true }))
	var steps []plan.Step
	for _, m := range due {
		extension, err := declared.ParseExtension(objects.Extension(m.Export))
		if err != nil {
			return nil, declared.Invalid(m.Export, err)
		}
		steps = append(steps, plan.Step{Export: m.Export, CRD: m.CRD, Before: now[m.CRD], Accept: extension.Accept})
	}
	return &plan.Plan{Migrations: due, Operations: orderMigrations(steps), Status: &plan.Status{Live: now}}, nil
}
