package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/convert/bridge"
	"github.com/crdpm/crdpm/internal/jsonpatch"
	"github.com/crdpm/crdpm/internal/parallel"
)

func (s *Step) needsBridge() bool { return s.move != nil && !s.move.served }

// goesOn reports whether a step is the very conversion that a bridge stands for.
func (s *Step) goesOn(b *bridge.Bridge) bool { return s.needsBridge() && s.digest() == b.Conversion }

// newBridge returns the bridge from a CRD to the step's target. It has no door yet.
func (s *Step) newBridge(live *liveCRD) (*bridge.Bridge, error) {
	return bridge.New(live.definition, s.target.definition, convert.Sources(s.move.Rules), bridge.State{
		ID: rand.Text()[:10], To: s.ID, Conversion: s.digest(), Through: s.move.Through,
	})
}

// A crossing is the conversion of one step's objects, under a bridge that the run owns.
type crossing struct {
	*run
	step *Step
	// backup is set if this run has made it.
	backup string
}

// cross converts the objects of the steps that need it, and leaves each step to
// be taken from its bridge. No object is written before all have been rehearsed.
func (r *run) cross(ctx context.Context, plan *Plan, steps []*Step) error {
	var all []*crossing
	for _, s := range only(steps, (*Step).needsBridge) {
		all = append(all, &crossing{run: r, step: s})
	}
	defer func() {
		for _, c := range all {
			if c.backup != "" {
				plan.Backups = append(plan.Backups, c.backup)
			}
		}
	}()
	each := func(crossings []*crossing, do func(*crossing, context.Context) error) error {
		// One that fails does not cancel the others, whose writes would be left in doubt.
		errs, err := parallel.Map(ctx, crdsAtOnce, crossings, func(ctx context.Context, c *crossing) (failure, _ error) { return do(c, ctx), nil })
		return cmp.Or(append(errs, err)...)
	}
	if err := each(all, (*crossing).hold); err != nil {
		return err
	}
	due := only(all, func(c *crossing) bool { return c.step.before.bridge.Stage != bridge.Converted })
	if len(due) == 0 {
		return nil
	}
	// A request from before the bridge, or through an earlier door, may still write.
	if err := r.drain(ctx); err != nil {
		return err
	}
	for _, phase := range []func(*crossing, context.Context) error{(*crossing).backUp, (*crossing).rehearse, (*crossing).convert} {
		if err := each(due, phase); err != nil {
			return err
		}
	}
	return nil
}

// hold raises the bridge, or takes over the one that stands.
func (c *crossing) hold(ctx context.Context) (err error) {
	b := c.step.before.bridge
	if b == nil {
		if b, err = c.step.newBridge(c.step.before); err != nil {
			return err
		}
	}
	next := *b
	if next.Stage == bridge.Retreating {
		next.Stage = bridge.Converting
	}
	return c.become(ctx, next)
}

func (c *crossing) become(ctx context.Context, next bridge.Bridge) error {
	live, err := c.raise(ctx, c.step.before, next)
	if err == nil {
		c.step.before = live
	}
	return err
}

// record notes how far the conversion has come.
func (c *crossing) record(ctx context.Context, change func(*bridge.State)) error {
	next := *c.step.before.bridge
	change(&next.State)
	live, err := c.patchClaimed(ctx, c.step.before, next.Record())
	if err == nil {
		c.step.before = live
	}
	return err
}

// backUp is the last look at the objects, which now stand still.
func (c *crossing) backUp(ctx context.Context) (err error) {
	in := *c.step.inspection
	in.live = c.step.before
	if in.live.bridge.Backup != "" {
		_, err = c.look(ctx, &in, nil)
		return err
	}
	if c.backup, err = c.secure(ctx, &in); err != nil || c.backup == "" {
		return err
	}
	return c.record(ctx, func(s *bridge.State) { s.Backup = c.backup })
}

// rehearse has admission judge each converted object, in a dry run.
func (c *crossing) rehearse(ctx context.Context) error {
	_, err := c.pass(ctx, Rehearse, (*converter).rehearse)
	if next := *c.step.before.bridge; errors.Is(err, errFieldDropped) {
		next.Annotates = true
		if err = c.become(ctx, next); err == nil {
			_, err = c.pass(ctx, Rehearse, (*converter).rehearse)
		}
	}
	return err
}

// convert writes each object in its new form, and in the new storage version.
func (c *crossing) convert(ctx context.Context) error {
	next := *c.step.before.bridge
	movesStorage := next.Storage != c.step.before.storage()
	if next.Stage != bridge.Converting {
		next.Stage = bridge.Converting
		if err := c.become(ctx, next); err != nil {
			return err
		}
	}
	moved := time.Now()
	converted, err := c.pass(ctx, Convert, (*converter).convert)
	if err == nil && movesStorage && converted.metFinalizer.Load() {
		// No bridge holds off a deletion. One in flight stores an object that has a finalizer in the old version.
		if err = c.drainFrom(ctx, moved); err == nil {
			_, err = c.pass(ctx, Convert, (*converter).convertDeleted)
		}
	}
	if stored := []string{next.Storage}; err == nil && !slices.Equal(c.step.before.stored.Status.StoredVersions, stored) {
		_, err = c.patchStatus(ctx, c.step.before, jsonpatch.Set("/status/storedVersions", stored))
	}
	if err != nil {
		return err
	}
	return c.record(ctx, func(s *bridge.State) { s.Stage = bridge.Converted })
}

// raise writes a bridge with a new door, and returns once that is open.
func (r *run) raise(ctx context.Context, live *liveCRD, b bridge.Bridge) (*liveCRD, error) {
	b.Door, b.ClaimSeconds = r.newDoor(), r.claimSeconds()
	live, err := r.patchClaimed(ctx, live, b.Raise()...)
	if err != nil {
		return nil, err
	}
	if live.bridge == nil || live.stored.Spec.Versions[0].Schema.OpenAPIV3Schema.XValidations == nil {
		return nil, fmt.Errorf("the API server drops a part of the bridge of CRD %s, and so would not hold off writers", live.Name)
	}
	// All versions of a CRD change at once, so a server that has the door has the rest.
	return live, r.door(live).knock(ctx)
}
