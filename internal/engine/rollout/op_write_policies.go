package rollout

import (
	"context"

	"github.com/crdpm/crdpm/internal/admission/policy"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/plan"
)

// writePolicies writes and removes admission policies, in order. After a kill, the next plan has those that are left.
type writePolicies struct{ always }

func init() { register(writePolicies{}) }

func (writePolicies) do(ctx context.Context, r *run, op plan.Operation) error {
	for _, s := range op.Policies {
		write := r.Cluster.ApplyPolicy
		if s.Action == plan.Remove {
			write = r.Cluster.RemovePolicy
		}
		if err := write(ctx, s.Object); err != nil {
			return err
		}
	}
	return kube.Sleep(ctx, policy.Lag)
}
