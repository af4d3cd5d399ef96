package rollout

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
)

// raiseFence makes CRDs refuse new uses of what their steps would prune or mistype.
// It adds to a fence that is there, so that two runs do not keep undoing each other.
// The step's write takes the fence down. Otherwise [liftFence] does, in this run or the next.
type raiseFence struct{ always }

func init() { register(raiseFence{}) }

func (raiseFence) do(ctx context.Context, r *run, op plan.Operation) error {
	return r.each(ctx, op, func(s plan.Step, c *live.CRD) (*live.CRD, error) {
		in, err := r.inspection(s, c)
		if err != nil || len(in.Hazards) == 0 {
			return c, err
		}
		versions, err := r.plan.Ratcheting.Fence(c.Stored, in.Hazards)
		if err == nil && !equality.Semantic.DeepEqual(versions, c.Stored.Spec.Versions) {
			c, err = r.Cluster.Patch(ctx, c, kube.Set("/spec/versions", versions))
		}
		if err != nil {
			return nil, fmt.Errorf("raising a fence: %w", err)
		}
		return c, r.Cluster.AwaitFence(ctx, c)
	})
}
