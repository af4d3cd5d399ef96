package planner

import (
	"context"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/examine"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

// addHop adds the steps to one candidate, and takes them in the view.
func (d *draft) addHop(ctx context.Context, x *export, c *release.Candidate) error {
	// What is held is still repaired, but not taken from its installer.
	if d.Holds(x.Name) && slices.ContainsFunc(x.CRDs(d.after), func(c *live.CRD) bool { return c.Foreign() && !c.LostMarks() }) {
		return nil
	}
	if err := d.holdIfTaken(x, c, d.after); err != nil {
		return err
	}
	if err := x.readMore(ctx, x.onTheWay(c, d.after)); err != nil {
		return err
	}
	if err := x.checkHistory(c, d.after); err != nil {
		return err
	}
	steps, findings, err := d.compose(ctx, x, c)
	if err != nil {
		return err
	}
	if err := d.holdIfWebhookMoves(x, steps); err != nil {
		return err
	}
	if steps, err = d.examine(ctx, x, c.ID, steps, findings); err != nil {
		return err
	}
	return d.addSteps(ctx, len(d.Steps), steps)
}

// addSteps puts steps that have passed into the plan, and takes them in the view.
func (d *draft) addSteps(ctx context.Context, at int, steps []plan.Step) (err error) {
	if steps, err = parallel.Map(ctx, kube.CRDsAtOnce, steps, d.retiringLeftovers); err != nil {
		return err
	}
	d.Steps = slices.Insert(d.Steps, at, steps...)
	d.note(d.handOvers(steps)...)
	for _, s := range steps {
		d.after[s.CRD] = s.Target
	}
	return nil
}

// compose returns a step for each CRD of a candidate that is not in the view as the candidate has it, and warnings.
func (d *draft) compose(ctx context.Context, x *export, c *release.Candidate) (steps []plan.Step, findings []plan.Finding, _ error) {
	marks := live.Marks{Export: x.Name, ID: c.ID, Digest: c.Digest, Built: x.listing.Bare, Revision: d.revision(x) + 1, Guarded: kinds.WantsGuard(x.Spec)}
	if d.isRollback(x, c) {
		marks.RolledBackTo = c.Version
	}
	in := x.InstalledIn(d.after)
	isMarked := func(published *release.CRD) bool {
		now := d.after[published.Name]
		return in != nil && in.ID == c.ID && now != nil && now.Marks.Export == x.Name && now.Marks.AreOf(c) && now.Marks.Guarded == marks.Guarded &&
			live.Includes(now.Labels, published.Labels) && live.Includes(now.Annotations, published.Annotations)
	}
	// The summary settles most runs with no download. It does not say where a webhook is, nor what conversions make of a CRD.
	var published []bundle.CRD
	if slices.ContainsFunc(c.CRDs, func(summary release.CRD) bool {
		now := d.after[summary.Name]
		return !isMarked(&summary) || !now.HasSpecOf(&summary) || now.Webhook() != nil || now.IsOneWayBridge() || len(x.history(summary.Name, c.Version)) > 0
	}) {
		b, err := x.pull(ctx, c.ID)
		if err != nil {
			return nil, nil, err
		}
		published = b.CRDs
	}
	for _, def := range published {
		if x.IsAhead(d.after[def.Name], c.Version) {
			continue // A later hop takes it, or else it holds the export.
		}
		s, found, err := d.step(ctx, x, def.CustomResourceDefinition, marks)
		if err != nil {
			return nil, nil, err
		}
		if findings = append(findings, found...); s.Action != plan.Mark || !isMarked(c.CRD(def.Name)) {
			steps = append(steps, s)
		}
	}
	if err := d.strike(x, c.ID, findings...); err != nil {
		return nil, nil, err
	}
	// A CRD that has its marks, but does not work, is not done.
	for _, summary := range c.CRDs {
		if !slices.ContainsFunc(steps, func(s plan.Step) bool { return s.CRD == summary.Name }) {
			if err := d.after[summary.Name].Trouble(); err != nil {
				return nil, nil, err
			}
		}
	}
	return steps, findings, nil
}

func (d *draft) step(ctx context.Context, x *export, published *live.Definition, marks live.Marks) (s plan.Step, _ []plan.Finding, err error) {
	before := d.after[published.Name]
	if published, err = d.withOldVersions(ctx, x, marks.ID, published); err != nil {
		return s, nil, err
	}
	if before != nil && !marks.RolledBackTo.IsZero() {
		published = x.Restamped(published, marks.Version, before)
	}
	s = plan.Step{Export: x.Name, ID: marks.ID, CRD: published.Name, Action: plan.Create, Before: before, Accept: x.Accept}
	if s.Target, s.KeptVersions = live.Compose(published, before, marks, x.Spec.ConversionWebhook); before == nil {
		return s, nil, nil
	}
	s.From, s.AdoptedFrom = x.Origin(before)
	if s.GoesBack() {
		s.Action = plan.Update
		s, findings, err := x.withMove(s)
		if live.SameSpec(before, s.Target) && s.Move == nil {
			s.Action, s.Changes = plan.Mark, nil
		}
		return s, findings, err
	}
	h := x.history(s.CRD, s.Version)
	// Fields can move although the schema stays, as when two swap their meaning.
	if due, _ := h.due(s); live.SameSpec(before, s.Target) && due == nil && !before.IsOneWayBridge() {
		s.Action = plan.Mark
		return s, h.undecided(s), nil
	}
	s.Action = plan.Update
	s, findings, err := x.withMove(s)
	return s, append(findings, h.undecided(s)...), err
}

// examine returns the steps that would change anything, with what was found out about them.
func (d *draft) examine(ctx context.Context, x *export, id release.ID, steps []plan.Step, warnings []plan.Finding) (effective []plan.Step, err error) {
	cases := make([]*examine.Case, len(steps))
	for i, s := range steps {
		cases[i] = &examine.Case{Step: s, Own: s, Spec: x.Spec}
		// A later hop is judged by the objects of today, and so with the conversions of the hops before it.
		if now := d.examiner.Live[s.CRD]; now != nil && now != s.Before && s.Action == plan.Update && !now.IsOneWayBridge() {
			s.Before, s.Move = now, nil
			s.From, _ = x.Origin(now)
			if cases[i].Step, _, err = x.withMove(s); err != nil {
				return nil, err
			}
		}
	}
	findings, err := d.examiner.Hop(ctx, cases, d.after)
	if err != nil {
		return nil, err
	} else if err := d.strike(x, id, findings...); err != nil {
		return nil, err
	}
	d.note(slices.Concat(warnings, findings)...)
	for _, c := range cases {
		if !c.Futile {
			effective = append(effective, examined(c))
		}
	}
	return effective, nil
}

func examined(c *examine.Case) plan.Step {
	s, in := c.Own, c.Inspection
	if c.Tally != nil {
		s.Checked = &c.Tally.Objects
		s.BacksUp = slices.ContainsFunc(c.Tally.Found(), func(f *scan.Found) bool { return in.BacksUp(f.Hit) })
		if c.Step.Move != nil {
			s.Conversion = c.Step.Move.Tell(c.Tally, s.Target)
		}
	}
	if s.Action == plan.Update && s.Before.Planned() {
		// This only foresees a fence. The rollout inspects the CRD that the hop before has really left.
		in, _ = s.Inspect(s.Before, c.Ratcheting)
	} else {
		s.Inspection = in
	}
	if in != nil && len(in.Hazards) > 0 {
		s.Fence = text.Strings(in.Hazards)
	}
	return s
}
