package rollout

import (
	"context"
	"errors"
	"fmt"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/engine/progress"
)

// rehearse has admission judge each converted object in a dry run, before the
// first is written. It changes no object, and a resumed conversion repeats it.
type rehearse struct{}

func init() { register(rehearse{}) }

func (rehearse) needed(c *live.CRD) bool { return isUnconverted(c) }

func (rehearse) do(ctx context.Context, r *run, op plan.Operation) error {
	return r.each(ctx, op, func(s plan.Step, c *live.CRD) (*live.CRD, error) {
		_, err := r.pass(ctx, progress.Rehearse, s, c, (*converter).rehearse)
		if next := *c.Bridge; errors.Is(err, errUndoDropped) {
			next.Annotates = true
			if c, err = r.claims.raise(ctx, c, next); err == nil {
				_, err = r.pass(ctx, progress.Rehearse, s, c, (*converter).rehearse)
			}
		}
		return c, err
	})
}

func (c *converter) rehearse(ctx context.Context, obj *kube.Object) error {
	want, err := c.newForm(obj)
	if want == nil {
		return err
	}
	if size := sizeOf(want); size > kube.MaxStoredSize { // A dry run does not reach etcd.
		return fmt.Errorf("%w: with its old form, which it carries meanwhile, it would take %d bytes of the 1.5 MiB that etcd stores", errTooLarge, size)
	}
	return c.try(ctx, obj, want)
}
