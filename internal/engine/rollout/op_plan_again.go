package rollout

import (
	"context"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
)

// planAgain ends a plan that was made under a bridge which is now down. It changes nothing.
type planAgain struct{ always }

func init() { register(planAgain{}) }

func (planAgain) do(_ context.Context, _ *run, op plan.Operation) error {
	return live.Stale(op.Steps[0].CRD)
}
