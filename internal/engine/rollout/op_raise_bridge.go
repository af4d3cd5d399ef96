package rollout

import (
	"context"
	"crypto/rand"

	"github.com/crdpm/crdpm/internal/convert/bridge"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
)

// raiseBridge holds off every writer of the objects but this run. It takes over a bridge
// that a dead run has left for the same conversion. [retreat] undoes it, and all that follows it.
type raiseBridge struct{ always }

func init() { register(raiseBridge{}) }

func (raiseBridge) do(ctx context.Context, r *run, op plan.Operation) error {
	return r.each(ctx, op, func(s plan.Step, c *live.CRD) (_ *live.CRD, err error) {
		b := c.Bridge
		if b == nil {
			if b, err = s.NewBridge(c, rand.Text()[:10]); err != nil {
				return nil, err
			}
		}
		next := *b
		if next.Stage == bridge.Retreating {
			next.Stage = bridge.Converting
		}
		return r.claims.raise(ctx, c, next)
	})
}

func isUnconverted(c *live.CRD) bool { return c.Bridge != nil && c.Bridge.Stage != bridge.Converted }
