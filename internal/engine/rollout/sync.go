package rollout

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
)

const (
	// maxReplans bounds how often a run starts over because of other writers.
	maxReplans = 8
	// tidyTimeout is how long a run that is ending still tries to tidy up.
	tidyTimeout = 20 * time.Second
)

// A Replan makes a plan for the cluster as it is now.
type Replan func(context.Context, plan.Lessons) (*plan.Plan, error)

// Sync plans and applies, and plans again if another writer came between. It calls
// announce with each plan before it applies it, and returns a copy of the last with
// its backups and setbacks. Where another run is converting objects, it waits for that one.
//
// However it ends, it leaves no fence, and takes back a conversion that it could
// not finish. Only if it is killed, or cancelled once objects are being written,
// does it leave that to the next run. Scope says where, until a plan does.
func (o *Rollout) Sync(ctx context.Context, scope plan.Scope, replan Replan, announce func(*plan.Plan)) (*plan.Plan, error) {
	var lessons plan.Lessons
	r := o.newRun()
	defer r.claims.restAll()
	for replans := 0; ; replans++ {
		p, err := replan(ctx, lessons)
		if err == nil {
			scope, err = p.Scope, r.claims.checkOthers(p)
		}
		if err == nil {
			announce(p)
			err = r.apply(ctx, p)
		}
		if err == nil {
			result := *p
			result.Backups, result.Setbacks = r.backups, lessons.Setbacks
			return &result, nil
		}
		if late, ok := errors.AsType[*lateError](err); ok {
			lessons.Findings, lessons.Setbacks = append(lessons.Findings, late.Findings...), append(lessons.Setbacks, late.Setbacks...)
		} else if replans >= maxReplans || !errors.Is(err, live.ErrStale) && !r.ridesOut(ctx, err) {
			return nil, r.giveUp(ctx, err, scope)
		}
		if err := r.claims.awaitOthers(ctx, scope); err != nil && !r.ridesOut(ctx, err) {
			return nil, r.giveUp(ctx, err, scope)
		}
	}
}

// A lateError makes a plan stale. The next one is given its lessons, and says what blocks.
type lateError struct {
	plan.Lessons
	message string
}

func (e *lateError) Error() string { return e.message }

func (e *lateError) Unwrap() error { return live.ErrStale }

// ridesOut reports whether an error came from an API server that went away under a bridge, and is back.
func (r *run) ridesOut(ctx context.Context, err error) bool {
	return len(r.claims.names()) > 0 && kube.IsOutage(err) && r.Cluster.AwaitRestart(ctx) == nil
}

// Migrate carries out a plan of migrations, and tells how each went. It can be stopped and run again at any point.
func (o *Rollout) Migrate(ctx context.Context, manner Manner, replan func(context.Context) (*plan.Plan, error)) (_ []plan.Migration, err error) {
	r := o.newRun()
	r.manner = manner
	for range maxReplans {
		var p *plan.Plan
		if p, err = replan(ctx); err == nil {
			err = r.apply(ctx, p)
		}
		if !errors.Is(err, live.ErrStale) {
			break
		}
		r.migrations = slices.DeleteFunc(r.migrations, func(m plan.Migration) bool { return !m.Done })
	}
	return r.migrations, err
}
