package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/convert/bridge"
	"github.com/crdpm/crdpm/internal/jsonpatch"
	"github.com/crdpm/crdpm/internal/parallel"
)

// retreatPatience is long, since a retreat that fails leaves the bridge standing.
const retreatPatience = time.Minute

// errNoRetreat is in the error of a retreat that failed.
var errNoRetreat = errors.New("cannot get their old form back")

// retreat takes conversions back: the objects get their old form, and then the old CRD returns.
func (r *run) retreat(ctx context.Context, bridges []*liveCRD) error {
	each := func(crds []*liveCRD, do func(context.Context, *liveCRD) (*liveCRD, error)) ([]*liveCRD, error) {
		return parallel.Map(ctx, crdsAtOnce, crds, do)
	}
	if _, err := each(only(bridges, isHolding), r.lower); err != nil {
		return err
	}
	begun, err := each(slices.DeleteFunc(slices.Clone(bridges), isHolding), func(ctx context.Context, live *liveCRD) (*liveCRD, error) {
		next := *live.bridge
		next.Stage = bridge.Retreating
		return r.raise(ctx, live, next)
	})
	if err != nil || len(begun) == 0 {
		return err
	}
	// A request in flight may still store the new form, or in the new storage version.
	if err := r.drain(ctx); err != nil {
		return err
	}
	var failures []error
	for _, live := range begun {
		if err = r.restoreAll(ctx, live); err == nil {
			_, err = r.lower(ctx, live)
		}
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

func isHolding(live *liveCRD) bool { return live.bridge.Stage == bridge.Holding }

// lower brings the old CRD back, once no object needs the bridge.
func (r *run) lower(ctx context.Context, live *liveCRD) (_ *liveCRD, err error) {
	if old := live.Status.StoredVersions; !slices.Equal(live.stored.Status.StoredVersions, old) {
		if live, err = r.patchStatus(ctx, live, jsonpatch.Set("/status/storedVersions", old)); err != nil {
			return nil, err
		}
	}
	lowered, err := r.patchClaimed(ctx, live, live.bridge.Lower()...)
	if err == nil {
		r.awaitLifted(ctx, live)
	}
	return lowered, err
}

func (r *run) restoreAll(ctx context.Context, live *liveCRD) error {
	door, err := r.doorway(live, retreatPatience)
	if err != nil {
		return err
	}
	stuck, err := door.each(ctx, Retreat, true, door.restore)
	if stuck != nil {
		return fmt.Errorf("%s of %s %w: %s. Mend that, or delete them, and run again", stuck.objects(), live.Name, errNoRetreat, stuck)
	}
	return err
}

// restore gives an object its old form. It lets go of the copy that the object
// carries only once it has seen the server store that form.
func (d doorway) restore(ctx context.Context, obj *object) error {
	original, written, err := d.Original(obj)
	// A deletion under the bridge may have stored an object in the new version.
	if err != nil || !written && obj.GetDeletionTimestamp() == nil && !bridge.NamesDoor(obj) {
		return err
	}
	want := original
	if written {
		if want, err = d.Carrying(original, original); err != nil {
			return err
		}
	}
	if _, err := d.put(ctx, obj, want, metav1.DryRunAll); err != nil {
		return err
	}
	if obj, err = d.put(ctx, obj, want); err != nil {
		return err
	}
	want = obj.DeepCopy()
	bridge.Strip(want)
	want.SetManagedFields(original.GetManagedFields())
	_, err = d.put(ctx, obj, want)
	return err
}
