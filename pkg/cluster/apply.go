package cluster

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/internal/parallel"
)

// apply takes the steps of a plan. A fence or a bridge stays up if it fails, for the next plan to use or to take down.
func (r *run) apply(ctx context.Context, plan *Plan) error {
	e := r.Engine
	var unwanted []*liveCRD
	for _, name := range plan.Retreats {
		unwanted = append(unwanted, plan.Status.live[name])
	}
	if err := r.retreat(ctx, unwanted); err != nil {
		return err
	}
	if len(unwanted) > 0 && len(plan.Steps) > 0 {
		return fmt.Errorf("CRD %s %w", plan.Retreats[0], ErrStale) // The API server could judge no step under a bridge.
	}
	if slices.ContainsFunc(plan.Steps, func(s Step) bool { return s.backsUp }) {
		if err := e.backups.Check(ctx); err != nil {
			return err
		}
	}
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
		if err := r.cross(ctx, plan, steps); err != nil {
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
			for _, s := range only(hop, func(s Step) bool { return s.needsBridge() }) {
				r.rest(s.CRD)
			}
			crds, err := e.take(ctx, hop)
			if err != nil {
				return faultOf(hop[0].Export, err)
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
			return e.mark(ctx, step.before, step.target)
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
		if s.before.bridge == nil {
			if err := e.outliveWebhook(ctx, s); err != nil {
				return err
			}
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
	// A conversion has its last look under the bridge.
	steps = slices.DeleteFunc(steps, func(s *Step) bool { return s.needsBridge() || fresh && !fenced && !s.inspection.mayBackUp() })
	locations, err := parallel.Map(ctx, crdsAtOnce, steps, func(ctx context.Context, s *Step) (string, error) {
		return e.secure(ctx, s.inspection)
	})
	plan.Backups = append(plan.Backups, slices.DeleteFunc(locations, func(location string) bool { return location == "" })...)
	return err
}

// fencesFirst is false for a conversion, whose bridge holds off every write.
func (s *Step) fencesFirst() bool { return len(s.inspection.Hazards) > 0 && !s.needsBridge() }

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
