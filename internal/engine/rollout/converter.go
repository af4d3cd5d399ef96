package rollout

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	managed "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/engine/progress"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/text"
)

// admissionPatience lets a webhook restart. Writers are held off meanwhile, so it is short.
const admissionPatience = 10 * time.Second

// A converter gives the objects under a bridge their new form.
type converter struct {
	door
	step plan.Step
	// storage is the target's storage version.
	storage *schema.Version
	// lossless is the target's version that managedFields are to name.
	lossless string
	// all is set where objects may be stored in another, so that each has to be written.
	all bool

	metFinalizer atomic.Bool
}

// pass takes each object through one method of a converter. Objects that admission holds up are a setback.
func (r *run) pass(
	ctx context.Context, task progress.Task, s plan.Step, c *live.CRD, do func(*converter, context.Context, *kube.Object) error,
) (_ *converter, err error) {
	v := &converter{step: s, all: !slices.Equal(c.Status.StoredVersions, []string{c.Bridge.Storage})}
	if v.door, err = r.door(c, admissionPatience); err != nil {
		return nil, err
	}
	v.lossless = cmp.Or(s.Target.LosslessVersion(), s.Target.Storage().Name)
	v.Export, v.moved = s.Export, convert.Destinations(s.Move.Rules)
	if v.storage, err = schema.Compile(s.Target.Definition, c.Bridge.Storage); err != nil {
		return nil, err
	}
	// A rehearsal names all that is in the way. Past it, the first object ends the conversion.
	rehearsing := task == progress.Rehearse
	left, err := v.each(ctx, task, rehearsing, func(ctx context.Context, obj *kube.Object) error { return do(v, ctx, obj) })
	switch {
	case err != nil || left == nil:
		return v, err
	case rehearsing && errors.Is(left.cause, errUndoDropped):
		return nil, errUndoDropped
	}
	setback := s.Setback("%s of %s cannot be written once converted: %s. Mend that, or edit or delete them.", left.objects(), s.CRD, left)
	f := &setback.Finding
	f.Count, f.Objects = left.count, left.names
	if altered, ok := errors.AsType[*alteredError](left.cause); ok {
		f.Path = text.Clip(altered.path.String(), plan.MaxPath)
	}
	return nil, &lateError{plan.Lessons{Setbacks: []plan.Setback{setback}}, f.Message}
}

// newForm returns what to write, or nil if an object can stay as it is. It
// always starts from the old form, so no object is converted twice.
func (c *converter) newForm(obj *kube.Object) (*kube.Object, error) {
	original, written, err := c.forms.Original(obj)
	if err != nil {
		return nil, err
	}
	rules, converted := c.step.Move.RulesFor(original.Object), original.DeepCopy()
	if _, err := rules.Apply(converted.Object); err != nil {
		return nil, err
	}
	if !written && !c.all && reflect.DeepEqual(converted.Object, original.Object) {
		return nil, nil
	}
	_ = c.storage.Prune(converted.Object) // What this loses is accepted, and backed up.

	entries, _, err := c.step.Target.RepairManagers(original.GetManagedFields(), c.lossless)
	if err == nil {
		entries, err = live.MoveManagers(entries, func(sets []*managed.Set) []*managed.Set {
			return rules.FollowManagers(sets, original.Object, c.forms.Old.Structure, c.storage.Structure)
		})
	}
	if err != nil {
		return nil, err
	}
	converted.SetManagedFields(entries)
	return c.forms.Carrying(converted, original)
}
