package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/convert/webhook"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
)

// moveStorage follows a write that has put a conversion webhook in place, and left the old
// version stored and served. It writes the step's real target once the webhook converts every
// object, whole. Until then objects stay usable, and the next run has the same step.
type moveStorage struct{ always }

func init() { register(moveStorage{}) }

func (moveStorage) do(ctx context.Context, r *run, op plan.Operation) error {
	// A request from before the webhook would read an object of the new storage version unconverted.
	if err := r.drainFrom(ctx, time.Now()); err != nil {
		return err
	}
	if err := (lookForClients{}).do(ctx, r, op); err != nil {
		return err
	}
	return plan.FaultOf(op.Steps[0].Export, r.each(ctx, op, func(s plan.Step, c *live.CRD) (*live.CRD, error) {
		if err := r.listWhole(ctx, s.Target); err != nil {
			return nil, fmt.Errorf("objects stay stored as %s until the next run finds them converted: %w", c.Storage().Name, err)
		}
		written, err := r.Cluster.Apply(ctx, c, s.Target)
		if err != nil {
			return nil, err
		}
		served, err := r.Cluster.AwaitServed(ctx, written)
		if err != nil {
			return nil, err
		} else if !s.Target.ServesOld() {
			return served[0], nil
		}
		// No webhook sees a write in the storage version, so one may have come after
		// the list. That object is safe only while its version is the one that is stored.
		if err = r.listWhole(ctx, s.Target); errors.Is(err, errPartial) || errors.Is(err, kube.ErrWebhook) {
			_, undoing := r.Cluster.Patch(ctx, served[0], kube.Set("/spec", c.Spec))
			return nil, cmp.Or(undoing, err)
		}
		return served[0], err
	}))
}

// storingAsBefore returns what is written first: the target, with the old storage version still stored and served.
func storingAsBefore(s plan.Step) *live.CRD {
	from := s.Before.Storage()
	def := webhook.StoringAs(s.Target.Definition, from.Name)
	if v := crd.Version(&def.Spec, from.Name); v != nil && from.Served {
		v.Served = true
	}
	return live.New(def, s.Target.Marks)
}

// errPartial makes a plan stale: a new one finds the same object, and says what to do.
var errPartial = fmt.Errorf("%w, and is now too large to convert", live.ErrStale)

// listWhole fails unless each object can be read whole through the target's storage version, if that is served.
func (r *run) listWhole(ctx context.Context, target *live.CRD) error {
	if !target.Storage().Served {
		return nil
	}
	return r.Cluster.EachMetadata(ctx, kube.ObjectsOf(target, target.Storage().Name), func(obj *kube.Object) error {
		if target.ServesOld() && convert.IsPartial(obj.Object) {
			return fmt.Errorf("%s of %s %w", schema.NameOf(obj.Object), target.Name, errPartial)
		}
		return nil
	})
}
