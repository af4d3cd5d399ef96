package rollout

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
)

// An Error ends a run that had a fence or a bridge up, and says what became of those.
type Error struct {
	Cause error
	// Aftermath are clauses about what the run has taken back, and what it has left to the next.
	Aftermath []string
	// Setbacks are the conversions that were taken back.
	Setbacks []plan.Setback
}

func (e *Error) Error() string {
	return strings.Join(append([]string{e.Cause.Error()}, e.Aftermath...), "; ")
}

func (e *Error) Unwrap() error { return e.Cause }

func (e *Error) add(format string, args ...any) {
	e.Aftermath = append(e.Aftermath, fmt.Sprintf(format, args...))
}

// giveUp undoes what a run has begun, even if it is cancelled, and returns the error that ends it.
func (r *run) giveUp(ctx context.Context, cause error, scope plan.Scope) error {
	e := &Error{Cause: cause}
	if len(r.claims.names()) > 0 {
		// A retreat takes a drain, which a run that is cancelled does not have.
		if ctx.Err() == nil && !errors.Is(cause, errNoRetreat) {
			r.takeBack(ctx, e)
		}
		r.letGo(ctx, e)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	if crds, err := r.Cluster.CRDs(ctx, scope.Has); err == nil {
		if err := r.liftFences(ctx, live.Names(crds.Where(isFenced))); err != nil {
			e.add("and %v", err)
		}
	} else if len(r.crds.Where(isFenced)) > 0 || slices.ContainsFunc(r.plan.Steps, plan.Step.NeedsFence) {
		e.add("a CRD may still be fenced, until the next run")
	}
	if e.Aftermath == nil {
		return cause
	}
	return e
}

// takeBack retreats from the run's own bridges.
func (r *run) takeBack(ctx context.Context, e *Error) {
	own, err := r.claims.bridges(ctx)
	if err != nil || len(own) == 0 {
		return
	}
	if err := r.retreat(ctx, own); err != nil {
		e.add("and %v", err)
		return
	}
	e.add("the conversion is taken back")
	for _, s := range r.plan.Steps {
		if s.NeedsBridge() && slices.Contains(live.Names(own), s.CRD) {
			e.Setbacks = append(e.Setbacks, s.Setback("the conversion of %s was taken back: %v", s.CRD, e.Cause))
		}
	}
}

// letGo does what is quick: it lowers the bridges under which nothing was written, and hands the rest to the next run.
func (r *run) letGo(ctx context.Context, e *Error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTimeout)
	defer cancel()
	r.claims.restAll()
	own, err := r.claims.bridges(ctx)
	if err != nil && e.Setbacks == nil {
		e.add("writes to objects of %s may be refused until the next run", text.List(r.claims.names(), 3))
	}
	for _, c := range own {
		if !isHolding(c) || r.lower(ctx, c) != nil {
			r.claims.release(ctx, c)
			e.add("writes to objects of %s are refused until the next run ends their conversion", c.Name)
		}
	}
}
