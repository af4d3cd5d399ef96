package rollout

import (
	"context"
	"time"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
)

// settle waits until no request can write an object in another version than its CRD's
// storage version. It changes nothing, and each run waits anew.
type settle struct{}

func init() { register(settle{}) }

// needed leaves out the CRDs that migrate refuses, which would be waited for in vain.
func (settle) needed(c *live.CRD) bool { return c.Established() && !c.Converting() }

func (settle) do(ctx context.Context, r *run, op plan.Operation) error {
	return r.settle(ctx, r.crdsOf(op)...)
}

func (r *run) settle(ctx context.Context, crds ...*live.CRD) error {
	if _, err := r.Cluster.AwaitServed(ctx, crds...); err != nil || r.manner == DryRun {
		return err
	}
	return r.drainFrom(ctx, time.Now())
}
