package rollout

import (
	"context"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/parallel"
)

// liftFence takes off CRDs a fence that no step needs. After a kill, the next plan has it again.
type liftFence struct{}

func init() { register(liftFence{}) }

func (liftFence) needed(c *live.CRD) bool { return isFenced(c) }

func (liftFence) do(ctx context.Context, r *run, op plan.Operation) error {
	return r.liftFences(ctx, live.Names(r.crdsOf(op)))
}

func isFenced(c *live.CRD) bool { return c != nil && c.Fenced != nil }

// liftFences goes by the CRDs as they are now, since lifting a fence is right whoever has changed them.
func (o *Rollout) liftFences(ctx context.Context, names []string) error {
	isStale := func(err error) bool { return errors.Is(err, live.ErrStale) }
	failures, err := parallel.Map(ctx, kube.CRDsAtOnce, names, func(ctx context.Context, name string) (failure, _ error) {
		if err := retry.OnError(wait.Backoff{Steps: kube.MaxConflicts}, isStale, func() error {
			c, err := o.Cluster.CRD(ctx, name)
			if !isFenced(c) {
				return err
			}
			if _, err = o.Cluster.Patch(ctx, c, kube.Set("/spec/versions", c.Spec.Versions)); err == nil {
				o.Cluster.AwaitLifted(ctx, c)
			}
			return err
		}); err != nil {
			return fmt.Errorf("CRD %s may still be fenced, until the next run: %w", name, err), nil
		}
		return nil, nil
	})
	return errors.Join(append(failures, err)...)
}
