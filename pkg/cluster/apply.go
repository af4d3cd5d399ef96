package cluster

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// ErrStale means that a CRD, or its objects, are no longer what a plan was
// checked against. Nothing has been written over, and a new plan carries on from there.
var ErrStale = errors.New("was changed by someone else meanwhile")

// maxReplans bounds how often a run starts over because of other writers.
const maxReplans = 8

// Sync plans and applies, and plans again if another writer came between. It
// calls announce with each plan before it applies it, and returns the last. It
// returns once the CRDs are served; [Engine.Migrate] does what then remains.
//
// However it ends, it leaves no fence. If it is killed, the next run finishes
// what it began, or lifts its fence.
func (e *Engine) Sync(ctx context.Context, objects Objects, announce func(*Plan)) (*Plan, error) {
	var (
		late    []v1alpha1.Finding
		backups = []string{}
		// fenceable are the CRDs on which this run, or one before it, may have left a fence.
		fenceable = func(_, export string) bool { return objects.tends(export) && slices.Contains(objects.focus(), export) }
		fenced    bool
	)
	for replans := 0; ; replans++ {
		plan, err := e.plan(ctx, objects, late)
		if err == nil {
			announce(plan)
			fenceable = plan.question.tends
			fenced = fenced || slices.ContainsFunc(plan.Steps, func(s Step) bool { return s.Fence != nil })
			err = e.apply(ctx, plan)
			backups = append(backups, plan.Backups...)
			plan.Backups = backups
		}
		if err == nil {
			return plan, nil
		}
		if blocked, ok := errors.AsType[*blockedError](err); ok {
			late = append(late, blocked.findings...)
		} else if !errors.Is(err, ErrStale) || replans >= maxReplans {
			return nil, e.abandon(ctx, err, fenceable, fenced)
		}
	}
}

// apply takes the steps of a plan. A fence stays up if it fails, for the next plan to use or lift.
func (e *Engine) apply(ctx context.Context, plan *Plan) error {
	if err := e.liftFences(ctx, plan.Fences); err != nil {
		return err
	}
	written, policies, all := view{}, plan.Policies, waves(plan.Hops())
	for n, wave := range all {
		var steps []*Step
		for _, hop := range wave {
			for i := range hop {
				steps = append(steps, &hop[i])
				if written[hop[i].CRD] != nil {
					hop[i].before, hop[i].inspection = written[hop[i].CRD], nil
				}
			}
		}
		if err := e.protect(ctx, plan, steps, len(written) == 0); err != nil {
			return err
		}
		if err := e.crossAll(ctx, plan, steps); err != nil {
			return err
		}
		// Gates close before an export's last CRDs bring their fields. Else a consumer
		// could come to rely on one, if only after a kill, and so keep its gate open.
		closing := func(s PolicyStep) bool {
			return s.closesGates() && moves(wave, s.Export) && !moves(slices.Concat(all[n+1:]...), s.Export)
		}
		if err := e.writePolicies(ctx, only(policies, closing)); err != nil {
			return err
		}
		policies = slices.DeleteFunc(slices.Clone(policies), closing)
		for _, hop := range wave {
			crds, err := e.take(ctx, hop)
			if err != nil {
				return err
			}
			for _, live := range crds {
				written[live.Name] = live
			}
		}
	}
	e.remember(slices.Collect(maps.Values(written)))
	return e.writePolicies(ctx, policies)
}

// take writes the CRDs of one hop, and returns them as they are served.
func (e *Engine) take(ctx context.Context, hop []Step) ([]*liveCRD, error) {
	release, err := e.reserveNames(ctx, hop)
	if err != nil {
		return nil, err
	}
	crds, err := largestFirst(ctx, hop, func(ctx context.Context, step Step) (*liveCRD, error) {
		if step.asIs {
			return e.mark(ctx, step.before, step.target.marks)
		}
		written, err := e.write(ctx, step.before, cmp.Or(beforeWebhook(&step), step.target))
		if err == nil {
			e.awaitLifted(ctx, step.before)
		}
		return written, err
	})
	release()
	if err == nil {
		crds, err = e.awaitServed(ctx, crds)
	}
	for i := range hop {
		if err == nil && beforeWebhook(&hop[i]) != nil {
			crds[i], err = e.entrustToWebhook(ctx, crds[i], hop[i].target)
		}
	}
	return crds, err
}

// largestFirst returns f of each step, in their order. It starts with the
// largest CRDs, for which the others would otherwise end up waiting.
func largestFirst[T any](ctx context.Context, steps []Step, f func(context.Context, Step) (T, error)) ([]T, error) {
	order := make([]int, len(steps))
	sizes := make([]int, len(steps))
	results := make([]T, len(steps))
	for i := range steps {
		order[i], sizes[i] = i, steps[i].target.Spec.Size()
	}
	slices.SortStableFunc(order, func(i, j int) int { return sizes[j] - sizes[i] })
	err := parallel.Each(ctx, crdsAtOnce, order, func(ctx context.Context, i int) (err error) {
		results[i], err = f(ctx, steps[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

// protect makes sure that the steps lose nothing unnoticed, whatever is written
// meanwhile: it fences what they would prune, waits out requests in flight,
// looks again, and backs up what the owner accepts to lose.
func (e *Engine) protect(ctx context.Context, plan *Plan, steps []*Step, fresh bool) error {
	steps = slices.DeleteFunc(slices.Clone(steps), func(s *Step) bool { return s.Action != Update })
	err := parallel.Each(ctx, crdsAtOnce, steps, func(ctx context.Context, s *Step) (err error) {
		if err := e.outliveWebhook(ctx, s); err != nil {
			return err
		}
		if s.inspection == nil {
			if s.inspection, err = s.newInspection(s.before, plan.ratcheting); err != nil {
				return err
			}
		}
		if s.fencesFirst() {
			s.before, err = e.raiseFence(ctx, s.before, s.inspection.Hazards)
		}
		return err
	})
	fenced := err == nil && slices.ContainsFunc(steps, (*Step).fencesFirst)
	if fenced {
		err = e.drain(ctx)
	}
	if err != nil {
		return err
	}

	// The plan's own look will do where it was just now, and there is nothing to back up.
	steps = slices.DeleteFunc(steps, func(s *Step) bool { return fresh && !fenced && !s.inspection.mayBackUp() })
	locations, err := parallel.Map(ctx, crdsAtOnce, steps, func(ctx context.Context, s *Step) (string, error) {
		if s.needsBridge() {
			_, err := e.look(ctx, s.inspection, nil) // This is the last moment at which nothing has changed.
			return "", err
		}
		return e.secure(ctx, s.inspection)
	})
	plan.Backups = append(plan.Backups, slices.DeleteFunc(locations, func(location string) bool { return location == "" })...)
	return err
}

// fencesFirst is false where a bridge is up already, and brings its own fence.
func (s *Step) fencesFirst() bool { return len(s.inspection.Hazards) > 0 && !s.before.bridged() }

// Hops groups the steps by the candidate that they install.
func (p *Plan) Hops() [][]Step {
	var hops [][]Step
	for steps := p.Steps; len(steps) > 0; {
		first := steps[0]
		end := slices.IndexFunc(steps, func(s Step) bool { return s.Export != first.Export || s.ID != first.ID })
		if end < 0 {
			end = len(steps)
		}
		hops = append(hops, steps[:end])
		steps = steps[end:]
	}
	return hops
}

// waves groups neighbouring hops of different exports, which can share one drain.
func waves(hops [][]Step) (waves [][][]Step) {
	for _, hop := range hops {
		if len(waves) == 0 || moves(waves[len(waves)-1], hop[0].Export) {
			waves = append(waves, nil)
		}
		waves[len(waves)-1] = append(waves[len(waves)-1], hop)
	}
	return waves
}

func moves(hops [][]Step, export string) bool {
	return slices.ContainsFunc(hops, func(hop []Step) bool { return hop[0].Export == export })
}
