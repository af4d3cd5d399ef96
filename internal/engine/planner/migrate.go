package planner

import (
	"context"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/parallel"
)

// MigrationsOf plans those of some CRDs, whoever manages them. No loss is accepted in it.
func (p *Planner) MigrationsOf(ctx context.Context, names []string) (*plan.Plan, error) {
	steps, err := parallel.Map(ctx, kube.CRDsAtOnce, slices.Compact(slices.Sorted(slices.Values(names))), func(ctx context.Context, name string) (plan.Step, error) {
		c, err := p.Cluster.CRD(ctx, name)
		if err != nil {
			return plan.Step{}, err
		} else if c == nil {
			return plan.Step{}, fmt.Errorf("the cluster has no CRD %s; `crdpm audit` lists those that it has", name)
		}
		return plan.Step{Export: c.Marks.Export, CRD: name, Before: c}, nil
	})
	now := live.View{}
	for _, s := range steps {
		now[s.CRD] = s.Before
	}
	return &plan.Plan{Operations: orderMigrations(steps), Status: &plan.Status{Live: now}}, err
}
