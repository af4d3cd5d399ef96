package controller

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/registry"
)

// errSuperseded ends a run whose CrdExtension changed while it waited to write.
var errSuperseded = errors.New("the CrdExtension has changed")

// converge applies what there is to apply, and leaves in o a plan that finds
// nothing more. The engine is given question, and objects are told how it goes.
func (r *reconciler) converge(ctx context.Context, question, objects cluster.Objects, o *outcome) error {
	err := r.sync(ctx, question, objects, o)
	if rest, ok := question.SetAside(err); ok {
		return r.converge(ctx, rest, objects, o)
	}
	if _, fromSource := errors.AsType[*registry.Error](err); fromSource {
		r.repair(ctx, question, objects)
	} else if err == nil {
		if err := o.plan.Keep(ctx); err != nil {
			log.FromContext(ctx).Error(err, "Caching what is installed, for repairs during an outage")
		}
	}
	return err
}

// repair keeps what is installed whole while a registry is down, if the cache has it.
func (r *reconciler) repair(ctx context.Context, question, objects cluster.Objects) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	plan, err := r.engine.Repair(ctx, question, func(plan *cluster.Plan) {
		if len(r.contests.lost(objects, plan.Steps)) > 0 {
			cancel()
		}
	})
	if err != nil {
		log.FromContext(ctx).Info("Cannot repair from the cache", "cause", err.Error())
	} else if len(plan.Steps) > 0 {
		r.contests.record(objects, plan.Steps)
		(&narrator{reconciler: r, objects: objects}).conclude(ctx, plan)
	}
}

func (r *reconciler) sync(ctx context.Context, question, objects cluster.Objects, o *outcome) (err error) {
	question.Setbacks = r.setbacks.current(objects)
	if r.contests.brewing() {
		plan, err := r.engine.Plan(ctx, question)
		if err != nil {
			return explain(ctx, err)
		}
		o.contested = r.contests.lost(objects, plan.Steps)
		if !plan.Pending() {
			o.plan = plan
			return nil
		}
		question.Fixed = slices.Collect(maps.Keys(o.contested))
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	n, start := &narrator{reconciler: r, objects: objects, cancel: cancel}, time.Now()
	plan, err := r.engine.Sync(cluster.WithProgress(ctx, func(p cluster.Progress) { n.progress(ctx, p) }), question,
		func(plan *cluster.Plan) { n.announce(ctx, plan) })
	// A rival may be so quick that no plan gets to its end.
	if n.plan != nil && (err == nil || errors.Is(err, cluster.ErrStale)) {
		r.contests.record(objects, n.plan.Steps)
	}
	if retreat, ok := errors.AsType[*cluster.RetreatError](err); ok {
		r.setbacks.record(objects, retreat.Setbacks, time.Since(start))
	}
	if err != nil {
		return explain(ctx, err)
	}
	r.setbacks.record(objects, plan.Setbacks, time.Since(start))
	if len(plan.Steps)+len(plan.Fences)+len(plan.Retreats)+len(plan.Policies) > 0 {
		question.Setbacks = append(question.Setbacks, plan.Setbacks...)
		n.conclude(ctx, plan)
		if plan, err = r.engine.Plan(ctx, question); err != nil {
			return err
		}
		if len(plan.Steps) > 0 {
			return fmt.Errorf("CRD %s %w", plan.Steps[0].CRD, cluster.ErrStale)
		}
	}
	o.plan = plan
	return nil
}

// explain adds to an error of the engine what only the controller knows.
func explain(ctx context.Context, err error) error {
	switch {
	case errors.Is(context.Cause(ctx), errSuperseded):
		return errSuperseded
	case errors.Is(err, registry.ErrNoFolders):
		return fmt.Errorf("spec.source is %w here: %w", cluster.ErrInvalid, err)
	default:
		return err
	}
}
