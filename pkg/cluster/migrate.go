package cluster

import (
	"context"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/engine/rollout"
)

// MigrateCRDs is Migrate for the named CRDs, whoever manages them. It leaves no mark,
// and rewrites no object of a CRD unless a dry run shows that all come through whole.
func (e *Engine) MigrateCRDs(ctx context.Context, names ...string) ([]plan.Migration, error) {
	return e.migrateCRDs(ctx, rollout.Alone, names)
}

// TryMigrateCRDs ends after that dry run, and so changes nothing.
func (e *Engine) TryMigrateCRDs(ctx context.Context, names ...string) ([]plan.Migration, error) {
	return e.migrateCRDs(ctx, rollout.DryRun, names)
}

func (e *Engine) migrateCRDs(ctx context.Context, manner rollout.Manner, names []string) ([]plan.Migration, error) {
	return e.rollout.Migrate(ctx, manner, func(ctx context.Context) (*Plan, error) { return e.planner.MigrationsOf(ctx, names) })
}
