package rollout

import (
	"context"
	"time"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
)

// settle waits until no request can write an object in another version than its CRD's
// storage version. It changes nothing, and each run waits anew.
type settle struct{ always }

func init() { register(settle{}) }

func (settle) do(ctx context.Context, r *run, op plan.Operation) error {
	return r.settle(ctx, r.crdsOf(op)...)
}

func (o *Rollout) settle(ctx context.Context, crds ...*live.CRD) error {
	if _, err := o.Cluster.AwaitServed(ctx, crds...); err != nil {
		return err
	}
	return o.drainFrom(ctx, time.Now())
}
