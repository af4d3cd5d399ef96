package rollout

import (
	"context"

	"github.com/crdpm/crdpm/internal/engine/plan"
)

// checkBackups fails before any write unless a backup can be made. It changes nothing.
type checkBackups struct{ always }

func init() { register(checkBackups{}) }

func (checkBackups) do(ctx context.Context, r *run, _ plan.Operation) error {
	return r.Backups.Check(ctx)
}
