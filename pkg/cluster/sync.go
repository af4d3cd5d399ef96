package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"

	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// ErrStale means that a CRD, or its objects, are no longer what a plan was
// checked against. Nothing has been written over, and a new plan carries on from there.
var ErrStale = errors.New("was changed by someone else meanwhile")

const (
	// maxReplans bounds how often a run starts over because of other writers.
	maxReplans = 8
	// restartTimeout is how long a run with a bridge waits for an API server that has gone away.
	restartTimeout = 2 * time.Minute
)

// Sync plans and applies, and plans again if another writer came between. It
// calls announce with each plan before it applies it, and returns the last. It
// returns once the CRDs are served; [Engine.Migrate] does what then remains.
// Where another run is converting objects, it waits for that one.
//
// However it ends, it leaves no fence, and takes back a conversion that it could
// not finish. Only if it is killed, or cancelled once objects are being written,
// does it leave that to the next run.
func (e *Engine) Sync(ctx context.Context, objects Objects, announce func(*Plan)) (*Plan, error) {
	var (
		r       = e.newRun()
		late    []v1alpha1.Finding
		backups = []string{}
		known   = len(objects.Setbacks)
		// last is the last plan that was applied.
		last = &Plan{}
		// tends holds for the CRDs on which this run, or one before it, may have left a fence or a bridge.
		tends  = func(_, export string) bool { return objects.tends(export) && slices.Contains(objects.focus(), export) }
		fenced bool
	)
	defer func() { r.rest(r.claimed()...) }()
	for replans := 0; ; replans++ {
		plan, err := e.plan(ctx, objects, late)
		if err == nil {
			tends = plan.question.tends
			err = r.yield(plan)
		}
		if err == nil {
			announce(plan)
			fenced = fenced || slices.ContainsFunc(plan.Steps, func(s Step) bool { return s.Fence != nil })
			err = r.apply(ctx, plan)
			backups = append(backups, plan.Backups...)
			last, plan.Backups, plan.Setbacks = plan, backups, objects.Setbacks[known:]
		}
		if err == nil {
			return plan, nil
		}
		if setback, ok := errors.AsType[*setbackError](err); ok {
			objects.Setbacks = append(slices.Clip(objects.Setbacks), setback.Setback)
		} else if blocked, ok := errors.AsType[*blockedError](err); ok {
			late = append(late, blocked.findings...)
		} else if replans >= maxReplans || !errors.Is(err, ErrStale) && !r.ridesOut(ctx, err) {
			return nil, r.abandon(ctx, r.giveUp(ctx, err, last), tends, fenced)
		}
		if err := r.awaitOthers(ctx, tends); err != nil && !r.ridesOut(ctx, err) {
			return nil, r.abandon(ctx, r.giveUp(ctx, err, last), tends, fenced)
		}
	}
}

// yield makes a plan stale if another run is converting any of its CRDs.
func (r *run) yield(plan *Plan) error {
	for _, live := range slices.Collect(maps.Values(plan.Status.live)) {
		if plan.question.tends(live.Name, live.marks.export) && r.mustWaitFor(live) {
			return fmt.Errorf("CRD %s %w", live.Name, ErrStale)
		}
	}
	return nil
}

// ridesOut reports whether an error came from an API server that went away under a bridge, and is back.
func (r *run) ridesOut(ctx context.Context, err error) bool {
	if len(r.claimed()) == 0 || !utilnet.IsConnectionRefused(err) && !isBusy(err) {
		return false
	}
	return await(ctx, restartTimeout, func() (bool, error) {
		return r.discovery.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() == nil, nil
	}) == nil
}

// giveUp takes back the conversions of a run that ends with an error, and adds to that what became of them.
func (r *run) giveUp(ctx context.Context, cause error, last *Plan) error {
	names := r.claimed()
	if len(names) == 0 {
		return cause
	}
	own, err := r.ownBridges(ctx)
	if err == nil && len(own) == 0 {
		return cause
	}
	if err == nil && ctx.Err() == nil && !errors.Is(cause, errNoRetreat) {
		if err = r.retreat(ctx, own); err == nil {
			retreated := &RetreatError{err: cause}
			for _, s := range last.Steps {
				if s.needsBridge() && slices.Contains(names, s.CRD) {
					retreated.Setbacks = append(retreated.Setbacks, s.setback("the conversion of %s was taken back: %v", s.CRD, cause))
				}
			}
			return retreated
		}
		cause = fmt.Errorf("%w; and %w", cause, err)
	}
	return r.letGo(ctx, cause)
}

// ownBridges returns those that the run has standing, even if it is cancelled.
func (r *run) ownBridges(ctx context.Context) ([]*liveCRD, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), liftTimeout)
	defer cancel()
	names := r.claimed()
	crds, err := r.observe(ctx, func(name, _ string) bool { return slices.Contains(names, name) })
	return only(slices.Collect(maps.Values(crds)), r.owns), err
}

// letGo does what is quick: it lowers the bridges under which nothing was written, and hands the rest to the next run.
func (r *run) letGo(ctx context.Context, cause error) error {
	r.rest(r.claimed()...)
	own, err := r.ownBridges(ctx)
	if err != nil {
		return fmt.Errorf("%w; writes to objects of %s may be refused until the next run", cause, text.List(r.claimed(), 3))
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), liftTimeout)
	defer cancel()
	for _, live := range own {
		if isHolding(live) {
			if _, err := r.lower(ctx, live); err == nil {
				continue
			}
		}
		_ = r.setHeartbeat(ctx, live, released) // Else the claim lapses.
		cause = fmt.Errorf("%w; writes to objects of %s are refused until the next run ends their conversion", cause, live.Name)
	}
	return cause
}
