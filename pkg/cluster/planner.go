package cluster

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// A planner turns selections into steps, and remembers across attempts what
// was costly to find out.
type planner struct {
	*Engine
	*question
	live       view
	ratcheting scan.Ratcheting
	setbacks   []Setback

	bundles map[Selection]*bundle.Bundle
	// verdicts holds what the cluster said of each step that it was asked about.
	verdicts map[stepKey]verdict
	// waiting are the plans that were not approved, so that their exports stay.
	waiting []Waiting
}

func newPlanner(e *Engine, q *question, live view) *planner {
	return &planner{Engine: e, question: q, live: live, bundles: map[Selection]*bundle.Bundle{}, verdicts: map[stepKey]verdict{}}
}

// attempt solves and checks the result. It returns no plan if it struck a
// candidate out, or found that an export has to stay.
func (p *planner) attempt(ctx context.Context) (*Plan, error) {
	result, err := p.solve()
	if err == nil {
		err = p.confirm(ctx, result)
	}
	if err != nil {
		return nil, err
	}
	plan := p.newPlan(result)
	after := maps.Clone(p.live)
	for _, hop := range result.Hops {
		// What is held is still repaired, but not taken from its installer.
		if plan.holds(hop.Export) && slices.ContainsFunc(p.export(hop.Export).crdsIn(after), func(l *liveCRD) bool {
			return l.foreign() &&
				!l.lostMarks()
		}) {
			continue
		}
		if ok, err := p.addHop(ctx, plan, hop, after); !ok {
			return nil, faultOf(hop.Export, err)
		}
	}
	for _, selection := range result.Selected {
		x := p.export(selection.Export)
		if !p.addStrays(plan, x, selection.Candidate, after) {
			return nil, nil
		}
		if !x.Fixed && !plan.holds(x.Name) {
			if err := p.addMarks(ctx, plan, x, selection.ID, after); err != nil {
				return nil, faultOf(x.Name, err)
			}
			if ok, err := p.addPolicies(ctx, plan, x, selection.ID, after); !ok {
				return nil, faultOf(x.Name, err)
			}
		}
		plan.Retained = append(plan.Retained, retained(&selection, after)...)
	}
	if p.holdForApproval(plan) {
		return nil, nil
	}
	p.addUpkeep(plan, after)
	return plan, nil
}

func (p *planner) newPlan(result *solver.Result) *Plan {
	plan := &Plan{
		Answer: p.answer(result), Steps: []Step{}, Policies: []PolicyStep{}, Retained: []Retained{}, Fences: []string{}, Backups: []string{},
		Retreats: []string{},
		Findings: append([]v1alpha1.Finding{}, p.strikes...), Waiting: append([]Waiting{}, p.waiting...), ratcheting: p.ratcheting,
	}
	plan.Findings = append(plan.Findings, plan.Unverified...)
	for _, w := range p.waiting {
		plan.Unsatisfied = append(plan.Unsatisfied, w.unsatisfied...)
		plan.Held = append(plan.Held, w.held...)
	}
	plan.sort()
	return plan
}

// addHop adds the steps to one candidate, and takes them in the view.
func (p *planner) addHop(ctx context.Context, plan *Plan, hop solver.Selection, after view) (ok bool, err error) {
	x := p.export(hop.Export)
	if p.freezeOver(x, hop.Candidate, after) {
		return false, nil
	}
	if err := x.checkHistory(hop.Candidate, after); err != nil {
		return false, err
	}
	steps, shaping, err := p.steps(ctx, x, hop.Candidate, after)
	if err == nil && p.strike(x, hop.ID, shaping) {
		return false, nil
	} else if err == nil {
		err = usable(hop.Candidate, steps, after)
	}
	if err != nil || p.freezeOverWebhook(x, steps) {
		return false, err
	}
	steps, findings, err := p.check(ctx, steps, after)
	if err != nil || p.strike(x, hop.ID, findings) {
		return false, err
	}
	if err := p.retireLeftovers(ctx, steps); err != nil {
		return false, err
	}
	plan.Steps = append(plan.Steps, steps...)
	plan.Findings = append(plan.Findings, slices.Concat(shaping, findings, handOvers(steps))...)
	for _, step := range steps {
		after[step.CRD] = step.target
	}
	return true, nil
}

// addUpkeep adds what earlier runs left to do.
func (p *planner) addUpkeep(plan *Plan, after view) {
	plan.Migrations = after.migrations(func(export string) bool { return p.export(export) != nil && p.export(export).tended() })
	for _, name := range after.fenced() {
		if p.tends(name, after[name].marks.export) {
			plan.Fences = append(plan.Fences, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(p.live)) {
		live, first := p.live[name], slices.IndexFunc(plan.Steps, func(s Step) bool { return s.CRD == name })
		if live.bridge != nil && p.tends(name, live.marks.export) && (first < 0 || !plan.Steps[first].goesOn(live.bridge)) {
			plan.Retreats = append(plan.Retreats, name)
		}
	}
}

// steps returns a step for each CRD of c that is not in the view as c has it.
func (p *planner) steps(ctx context.Context, x *export, c *release.Candidate, v view) (steps []Step, findings []v1alpha1.Finding, _ error) {
	m := marks{export: x.Name, ID: c.ID, digest: c.Digest, revision: 1, guarded: x.guarded()}
	for _, live := range v.of(x.Name) {
		m.revision = max(m.revision, live.marks.revision+1)
	}
	in := x.identify(v)
	isDone := func(published *release.CRD) bool {
		live := v[published.Name]
		return in != nil && in.ID == c.ID && live != nil && live.marks.export == x.Name && live.marks.carry(c) &&
			live.marks.guarded == m.guarded && live.hasMetadataOf(published)
	}
	// The summary settles most runs with no download. It does not say where a webhook is,
	// nor what conversions make of a CRD.
	if !slices.ContainsFunc(c.CRDs, func(published release.CRD) bool {
		return !isDone(&published) || !v[published.Name].hasSpecOf(&published) || crd.Webhook(&v[published.Name].Spec) != nil ||
			v[published.Name].oneWay() || len(x.historyOf(published.Name, c.Version).conversions) > 0
	}) {
		return nil, nil, nil
	}

	b, err := p.pull(ctx, x, c)
	if err != nil {
		return nil, nil, err
	}
	for _, published := range b.CRDs {
		if x.isAhead(v[published.Name], c.Version) {
			continue // A later hop takes it, or else it holds the export.
		}
		def, refusal, err := p.reshape(ctx, x, c.ID, published.CustomResourceDefinition, v[published.Name])
		if err != nil || refusal != nil {
			return nil, refusal, err
		}
		step := x.newStep(def, v[published.Name], m)
		if step.Action == Update {
			if refusal, err = x.planMove(&step); err != nil {
				return nil, nil, err
			}
		}
		findings = append(findings, refusal...)
		if step.Action != Mark || !isDone(c.CRD(published.Name)) {
			steps = append(steps, step)
		}
	}
	return steps, findings, nil
}

// usable refuses to call a CRD done that has its marks, but does not work.
func usable(c *release.Candidate, steps []Step, v view) error {
	for _, published := range c.CRDs {
		if !slices.ContainsFunc(steps, func(s Step) bool { return s.CRD == published.Name }) {
			if err := v[published.Name].trouble(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (x *export) newStep(published *definition, live *liveCRD, m marks) Step {
	target, kept := compose(published, live, m, x.spec.ConversionWebhook)
	step := Step{
		Export:       m.export,
		ID:           m.ID,
		CRD:          target.Name,
		Action:       Create,
		KeptVersions: kept,
		export:       x,
		published:    published,
		before:       live,
		target:       newLiveCRD(target, m),
	}
	if live != nil {
		step.Action = Update
		step.From, step.AdoptedFrom = x.origin(live)
		// Fields can move although the schema stays, as when two swap their meaning.
		if due, _ := x.historyOf(step.CRD, m.Version).due(live, step.target, step.From.Version); sameSpec(live, step.target) &&
			due == nil && !live.oneWay() {
			step.Action = Mark
		} else {
			step.Changes = diff.Compare([]bundle.CRD{{CustomResourceDefinition: live.definition}},
				[]bundle.CRD{{CustomResourceDefinition: target}})
		}
	}
	return step
}

func sameSpec(a, b *liveCRD) bool {
	return a.summary().SpecHash == b.summary().SpecHash && equality.Semantic.DeepEqual(crd.Webhook(&a.Spec), crd.Webhook(&b.Spec)) &&
		a.Annotations[convert.ServedAnnotation] == b.Annotations[convert.ServedAnnotation]
}

func (p *planner) pull(ctx context.Context, x *export, c *release.Candidate) (_ *bundle.Bundle, err error) {
	if x.builtIn != nil {
		return x.builtIn, nil
	}
	key := Selection{Export: x.Name, ID: c.ID}
	if p.bundles[key] == nil {
		p.bundles[key], err = x.registry.Pull(ctx, x.releases[c.Version], c.Channel)
	}
	return p.bundles[key], err
}

func retained(selection *solver.Selection, after view) []Retained {
	var crds []Retained
	for _, live := range after.of(selection.Export) {
		if len(selection.CRDs) > 0 && selection.CRD(live.Name) == nil {
			crds = append(crds, Retained{selection.Export, live.Name, live.marks.ID})
		}
	}
	return crds
}
