package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/json"
	managed "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/convert/bridge"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
)

// admissionPatience lets a webhook restart. Writers are held off meanwhile, so it is short.
const admissionPatience = 10 * time.Second

// A converter writes objects in their new form.
type converter struct {
	doorway
	step *Step
	// storage is the target's storage version.
	storage *schema.Version
	// all is set where objects may be stored in another, so that each has to be written.
	all bool

	metFinalizer atomic.Bool
}

// pass takes each object through one method of a converter. Objects that admission holds up block the step.
func (c *crossing) pass(ctx context.Context, task Task, do func(*converter, context.Context, *object) error) (*converter, error) {
	live, target := c.step.before, c.step.target
	door, err := c.doorway(live, admissionPatience)
	if err != nil {
		return nil, err
	}
	door.moved = convert.Destinations(c.step.move.Rules)
	v := &converter{doorway: door, step: c.step, all: !slices.Equal(live.Status.StoredVersions, []string{live.bridge.Storage})}
	if v.storage, err = schema.Compile(target.definition, live.bridge.Storage); err != nil {
		return nil, err
	}
	// A rehearsal names all that is in the way. Past it, the first object ends the conversion.
	stuck, err := door.each(ctx, task, task == Rehearse, func(ctx context.Context, obj *object) error { return do(v, ctx, obj) })
	switch {
	case err != nil:
		return nil, err
	case stuck == nil:
		return v, nil
	case task == Rehearse && errors.Is(stuck.cause, errFieldDropped):
		return nil, errFieldDropped
	default:
		return nil, c.step.refusedBy(stuck)
	}
}

func (c *converter) rehearse(ctx context.Context, obj *object) error {
	want, err := c.newForm(obj)
	if want == nil {
		return err
	}
	// A dry run does not reach etcd.
	if data, _ := json.Marshal(want); len(data) > maxStoredSize {
		return fmt.Errorf("%w: with its old form, which it carries meanwhile, it would take %d bytes of the 1.5 MiB that etcd stores", errTooLarge, len(data))
	}
	_, err = c.put(ctx, obj, want, metav1.DryRunAll)
	return err
}

func (c *converter) convert(ctx context.Context, obj *object) error {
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

func (c *converter) convertDeleted(ctx context.Context, obj *object) error {
	if obj.GetDeletionTimestamp() == nil {
		return nil
	}
	return c.convert(ctx, obj)
}

// newForm returns what to write, or nil if an object can stay as it is. It
// always starts from the old form, so no object is converted twice.
func (c *converter) newForm(obj *object) (*object, error) {
	original, written, err := c.Original(obj)
	if err != nil {
		return nil, err
	}
	rules := c.step.move.rulesFor(original.Object)
	converted := original.DeepCopy()
	if _, err := rules.Apply(converted.Object); err != nil {
		return nil, err
	}
	if !written && !c.all && reflect.DeepEqual(converted.Object, original.Object) {
		return nil, nil
	}
	_ = c.storage.Prune(converted.Object) // What this loses is accepted, and backed up.

	target := c.step.target
	entries, _, err := repaired(original.GetManagedFields(), target.definition, cmp.Or(losslessVersion(target), crd.Storage(&target.Spec)))
	if err == nil {
		entries, err = followed(entries, func(sets []*managed.Set) []*managed.Set {
			return rules.FollowManagers(sets, original.Object, c.Old.Structure, c.storage.Structure)
		})
	}
	if err != nil {
		return nil, err
	}
	converted.SetManagedFields(entries)
	return c.Carrying(converted, original)
}
