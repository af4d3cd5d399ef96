package cluster

import (
	"context"
	"errors"
	"slices"

	"github.com/crdpm/crdpm/internal/parallel"
)

// ErrStale means that a CRD is no longer what a plan was checked against.
// Nothing has been written over it, and a new plan carries on from there.
var ErrStale = errors.New("was changed by someone else meanwhile")

// maxReplans bounds how often Sync starts over because of other writers.
const maxReplans = 8

// Sync plans and applies, and plans again if another writer came between.
// It calls announce with each plan before it applies it, and returns the last.
func (e *Engine) Sync(ctx context.Context, objects Objects, announce func(*Plan)) (*Plan, error) {
	for replans := 0; ; replans++ {
		plan, err := e.Plan(ctx, objects)
		if err == nil {
			announce(plan)
			err = e.Apply(ctx, plan)
		}
		if !errors.Is(err, ErrStale) || replans == maxReplans {
			return plan, err
		}
	}
}

// Apply takes the steps of a plan, and returns once the CRDs are served. If it
// stops halfway, the next plan finishes what it began.
func (e *Engine) Apply(ctx context.Context, plan *Plan) error {
	written := view{}
	for _, hop := range plan.Hops() {
		crds, err := parallel.Map(ctx, crdsAtOnce, hop, func(ctx context.Context, step Step) (*liveCRD, error) {
			if earlier := written[step.CRD]; earlier != nil {
				step.before = earlier
			}
			return e.write(ctx, step.before, step.target)
		})
		if err != nil {
			return err
		}
		if err := e.awaitServed(ctx, crds); err != nil {
			return err
		}
		for _, live := range crds {
			written[live.Name] = live
		}
	}
	return nil
}

// Hops groups the steps by the candidate that they install.
func (p *Plan) Hops() [][]Step {
	var hops [][]Step
	for steps := p.Steps; len(steps) > 0; {
		first := steps[0]
		end := slices.IndexFunc(steps, func(s Step) bool { return s.Export != first.Export || s.ID != first.ID })
		if end < 0 {
			end = len(steps)
		}
		hops, steps = append(hops, steps[:end]), steps[end:]
	}
	return hops
}
