package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdpm/crdpm/internal/convert/bridge"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/engine/progress"
	"github.com/crdpm/crdpm/internal/parallel"
)

// retreat takes conversions back: the objects get their old form, and then the old CRD
// returns. After a kill, the next run goes on with it, or converts after all.
type retreat struct{ always }

func init() { register(retreat{}) }

func (retreat) do(ctx context.Context, r *run, op plan.Operation) error {
	return r.retreat(ctx, r.crdsOf(op))
}

// retreatPatience is long, since a retreat that fails leaves the bridge standing.
const retreatPatience = time.Minute

// errNoRetreat is in the error of a retreat that failed.
var errNoRetreat = errors.New("cannot get their old form back")

func (r *run) retreat(ctx context.Context, bridges []*live.CRD) error {
	if err := parallel.Each(ctx, kube.CRDsAtOnce, plan.Only(bridges, isHolding), r.lower); err != nil {
		return err
	}
	begun, err := parallel.Map(ctx, kube.CRDsAtOnce, slices.DeleteFunc(slices.Clone(bridges), isHolding),
		func(ctx context.Context, c *live.CRD) (*live.CRD, error) {
			next := *c.Bridge
			next.Stage = bridge.Retreating
			return r.claims.raise(ctx, c, next)
		})
	if err != nil || len(begun) == 0 {
		return err
	}
	// A request in flight may still store the new form, or in the new storage version.
	if err := r.drainFrom(ctx, time.Now()); err != nil {
		return err
	}
	var failures []error
	for _, c := range begun {
		failures = append(failures, r.restoreAll(ctx, c))
	}
	return errors.Join(failures...)
}

// isHolding reports whether no object can have changed under a bridge.
func isHolding(c *live.CRD) bool { return c.Bridge.Stage == bridge.Holding && !c.Bridge.Breached }

// lower brings the old CRD back, once no object needs the bridge.
func (r *run) lower(ctx context.Context, c *live.CRD) error {
	c, err := r.Cluster.SetStoredVersions(ctx, c, c.Status.StoredVersions)
	if err != nil {
		return err
	}
	if _, err = r.claims.patch(ctx, c, c.Bridge.Lower()...); err == nil {
		r.Cluster.AwaitLifted(ctx, c)
	}
	return err
}

// restoreAll gives every object its old form, and then lowers the bridge.
func (r *run) restoreAll(ctx context.Context, c *live.CRD) error {
	d, err := r.door(c, retreatPatience)
	if err != nil {
		return err
	}
	var doubtful stuck
	left, err := d.each(ctx, progress.Retreat, true, func(ctx context.Context, obj *kube.Object) error {
		original, written, err := d.forms.Original(obj)
		switch {
		case err != nil:
			return err
		case !written && d.forms.InDoubt(obj):
			original.SetAnnotations(labels.Merge(original.GetAnnotations(), labels.Set{bridge.DoubtAnnotation: "true"}))
			doubtful.add(obj, plan.ErrInDoubt)
		// A deletion under the bridge may have stored an object in the new version.
		case !written && obj.GetDeletionTimestamp() == nil && !bridge.NamesDoor(obj):
			return nil
		}
		return d.restore(ctx, obj, original, written)
	})
	if left != nil {
		return fmt.Errorf("%s of %s %w: %s. Mend that, or delete them, and run again", left.objects(), c.Name, errNoRetreat, left)
	} else if err != nil {
		return err
	}
	if err = r.lower(ctx, c); err == nil && doubtful.count > 0 {
		return fmt.Errorf("the conversion of %s is taken back, apart from %s: %s", c.Name, doubtful.objects(), &doubtful)
	}
	return err
}

// restore gives an object its old form. It lets go of the copy that the object carries
// only once it has seen the server store that form, unless there is no room for both.
func (d door) restore(ctx context.Context, obj, original *kube.Object, written bool) error {
	want := original
	if written {
		if carrying, err := d.forms.Carrying(original, original); err != nil {
			return err
		} else if sizeOf(carrying) <= kube.MaxStoredSize {
			want = carrying
		}
	}
	if err := d.try(ctx, obj, want); err != nil {
		return err
	}
	obj, err := d.put(ctx, obj, want)
	if err != nil {
		return err
	}
	want = obj.DeepCopy()
	bridge.Strip(want)
	want.SetManagedFields(original.GetManagedFields())
	_, err = d.put(ctx, obj, want)
	return err
}
