package rollout

import (
	"context"
	"time"

	"github.com/crdpm/crdpm/internal/convert/bridge"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/engine/progress"
	"github.com/crdpm/crdpm/internal/schema/crd"
)

// convertObjects writes each object in its new form, and in the new storage version. Each
// then carries its old form, from which a resumed run converts it again, and [retreat] restores it.
type convertObjects struct{}

func init() { register(convertObjects{}) }

func (convertObjects) needed(c *live.CRD) bool { return isUnconverted(c) }

func (convertObjects) do(ctx context.Context, r *run, op plan.Operation) error {
	return r.each(ctx, op, func(s plan.Step, c *live.CRD) (_ *live.CRD, err error) {
		next, movesStorage := *c.Bridge, c.Bridge.Storage != crd.Storage(&c.Stored.Spec)
		if next.Stage != bridge.Converting {
			next.Stage, next.Since = bridge.Converting, c.ResourceVersion
			if c, err = r.claims.raise(ctx, c, next); err != nil {
				return nil, err
			}
		}
		moved := time.Now()
		done, err := r.pass(ctx, progress.Convert, s, c, (*converter).convert)
		if err == nil && movesStorage && done.metFinalizer.Load() {
			// No bridge holds off a deletion. One in flight stores an object that has a finalizer in the old version.
			if err = r.drainFrom(ctx, moved); err == nil {
				_, err = r.pass(ctx, progress.Convert, s, c, (*converter).convertIfDeleted)
			}
		}
		if err == nil {
			c, err = r.Cluster.SetStoredVersions(ctx, c, []string{next.Storage})
		}
		if err != nil {
			return nil, err
		}
		next = *c.Bridge
		next.Stage = bridge.Converted
		return r.claims.patch(ctx, c, next.Record())
	})
}

func (c *converter) convert(ctx context.Context, obj *kube.Object) error {
	if len(obj.GetFinalizers()) > 0 {
		c.metFinalizer.Store(true)
	}
	want, err := c.newForm(obj)
	if want == nil {
		return err
	}
	answer, err := c.put(ctx, obj, want)
	if err != nil || !bridge.NamesDoor(answer) {
		return err
	}
	// The server gives crdpm the fields that a write changes. Only a second write can hand them on.
	again := answer.DeepCopy()
	again.SetManagedFields(want.GetManagedFields())
	_, err = c.put(ctx, answer, again)
	return err
}

func (c *converter) convertIfDeleted(ctx context.Context, obj *kube.Object) error {
	if obj.GetDeletionTimestamp() == nil {
		return nil
	}
	return c.convert(ctx, obj)
}
