package controller

import (
	"context"
	"errors"
	"fmt"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/rollout"
	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/registry"
)

// errSuperseded ends a run whose CrdExtension changed while it waited to write.
var errSuperseded = errors.New("the CrdExtension has changed")

// converge makes a plan and applies it. The engine is given question, and objects are told how it goes.
func (r *reconciler) converge(ctx context.Context, question, objects cluster.Objects) (*cluster.Plan, error) {
	question.Setbacks, question.Contested = r.setbacks.current(objects), r.contests.lost(objects)
	for {
		applied, err := r.sync(ctx, question, objects)
		var again bool
		if question, again = question.SetAside(err); again {
			continue
		}
		if _, fromSource := errors.AsType[*source.Error](err); fromSource {
			r.repair(ctx, question, objects)
		}
		return applied, err
	}
}

// repair keeps what is installed whole while a registry is down, if the cache has it.
func (r *reconciler) repair(ctx context.Context, question, objects cluster.Objects) {
	applied, err := r.engine.Repair(ctx, question, func(*cluster.Plan) {})
	if err != nil {
		log.FromContext(ctx).Info("Cannot repair from the cache", "cause", err.Error())
	} else if len(applied.Steps) > 0 {
		r.contests.record(objects, applied.Steps)
		(&narrator{reconciler: r, objects: objects}).conclude(ctx, applied)
	}
}

func (r *reconciler) sync(ctx context.Context, question, objects cluster.Objects) (*cluster.Plan, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	n, start := &narrator{reconciler: r, objects: objects, cancel: cancel}, time.Now()
	applied, err := r.engine.Sync(cluster.WithProgress(ctx, func(p cluster.Progress) { n.progress(ctx, p) }), question,
		func(p *cluster.Plan) { n.announce(ctx, p) })
	// A rival may be so quick that no plan gets to its end.
	if n.plan != nil && (err == nil || errors.Is(err, live.ErrStale)) {
		r.contests.record(objects, n.plan.Steps)
	}
	if gaveUp, ok := errors.AsType[*rollout.Error](err); ok {
		r.setbacks.record(objects, gaveUp.Setbacks, time.Since(start))
	}
	if err != nil {
		return nil, explain(ctx, err)
	}
	r.setbacks.record(objects, applied.Setbacks, time.Since(start))
	n.conclude(ctx, applied)
	return applied, nil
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
