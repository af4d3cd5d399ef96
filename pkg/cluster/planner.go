package cluster

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdpm/crdpm/internal/crd"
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
	live view
	// ratcheting is set where the server lets an update keep a value that has become invalid.
	ratcheting bool

	bundles map[Selection]*bundle.Bundle
	// verdicts holds what the cluster said of each step that it was asked about.
	verdicts map[stepKey]verdict
	// strikes are the findings that struck candidates out.
	strikes []v1alpha1.Finding
}

func newPlanner(e *Engine, q *question, live view) *planner {
	return &planner{Engine: e, question: q, live: live, bundles: map[Selection]*bundle.Bundle{}, verdicts: map[stepKey]verdict{}}
}

// attempt solves and checks the result. It returns no plan if it struck a candidate out.
func (p *planner) attempt(ctx context.Context) (*Plan, error) {
	result, err := p.solve()
	if err != nil {
		return nil, err
	}
	plan := &Plan{Answer: p.answer(result), Steps: []Step{}, Retained: []Retained{}, Fences: []string{}, Backups: []string{}, ratcheting: p.ratcheting}
	plan.Findings = append([]v1alpha1.Finding{}, p.strikes...)
	after := maps.Clone(p.live)
	for _, hop := range result.Hops {
		x := p.export(hop.Export)
		steps, err := p.steps(ctx, x, hop.Candidate, after)
		if err == nil {
			err = usable(hop.Candidate, steps, after)
		}
		if err != nil {
			return nil, err
		}
		steps, findings, err := p.check(ctx, steps, after)
		if err != nil || p.strike(x, hop.ID, findings) {
			return nil, err
		}
		plan.Steps, plan.Findings = append(plan.Steps, steps...), append(plan.Findings, findings...)
		for _, step := range steps {
			after[step.CRD] = step.target
		}
	}
	for _, selection := range result.Selected {
		plan.Retained = append(plan.Retained, retained(&selection, after)...)
	}
	planned := func(export string) bool { return p.export(export) != nil && !p.export(export).Fixed }
	plan.Migrations = after.migrations(planned)
	for _, name := range after.fenced() {
		if planned(after[name].marks.export) {
			plan.Fences = append(plan.Fences, name)
		}
	}
	return plan, nil
}

// strikeAll strikes out the candidates that the findings are about.
func (p *planner) strikeAll(findings []v1alpha1.Finding) {
	for _, x := range p.exports {
		for _, c := range x.Candidates {
			p.strike(x, c.ID, slices.DeleteFunc(slices.Clone(findings), func(f v1alpha1.Finding) bool {
				return f.Export != x.Name || f.Version != c.Version.String() || f.Channel != string(c.Channel)
			}))
		}
	}
}

// strike takes a candidate out of the running if any of the findings blocks.
func (p *planner) strike(x *export, id release.ID, findings []v1alpha1.Finding) bool {
	blocking := slices.DeleteFunc(slices.Clone(findings), func(f v1alpha1.Finding) bool { return !f.Blocking })
	if len(blocking) == 0 {
		return false
	}
	p.strikes = append(p.strikes, findings...)
	obstacle := obstacleOf(blocking)
	if blocking[0].Type == v1alpha1.FindingUnmanaged {
		x.Frozen = &obstacle // Trying other releases would only sneak past the other installer.
	} else {
		x.Struck[id] = obstacle
	}
	return true
}

// steps returns a step for each CRD of c that is not in the view as c has it.
func (p *planner) steps(ctx context.Context, x *export, c *release.Candidate, v view) ([]Step, error) {
	m := marks{export: x.Name, ID: c.ID, digest: c.Digest, revision: 1}
	for _, live := range v.of(x.Name) {
		m.revision = max(m.revision, live.marks.revision+1)
	}
	in := x.identify(v)
	isDone := func(published *release.CRD) bool {
		live := v[published.Name]
		return in != nil && in.ID == c.ID && live != nil && live.marks.export == x.Name && live.marks.carry(c) && live.hasMetadataOf(published)
	}
	// The summary settles most runs with no download. It does not say where a webhook is.
	if !slices.ContainsFunc(c.CRDs, func(published release.CRD) bool {
		return !isDone(&published) || !v[published.Name].hasSpecOf(&published) || crd.Webhook(&v[published.Name].Spec) != nil
	}) {
		return nil, nil
	}

	b, err := p.pull(ctx, x, c)
	if err != nil {
		return nil, err
	}
	var steps []Step
	for _, published := range b.CRDs {
		step := newStep(published.CustomResourceDefinition, v[published.Name], m)
		if step.accept = x.accept; step.Action != Mark || !isDone(c.CRD(published.Name)) {
			steps = append(steps, step)
		}
	}
	return steps, nil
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

func newStep(published *definition, live *liveCRD, m marks) Step {
	target, kept := compose(published, live, m)
	step := Step{Export: m.export, ID: m.ID, CRD: target.Name, Action: Create, KeptVersions: kept, before: live, target: newLiveCRD(target, m)}
	if live != nil {
		step.Action, step.From = Update, live.marks.ID
		if sameSpec(live, step.target) {
			step.Action = Mark
		} else {
			step.Changes = diff.Compare([]bundle.CRD{{CustomResourceDefinition: live.definition}}, []bundle.CRD{{CustomResourceDefinition: target}})
		}
	}
	return step
}

func sameSpec(a, b *liveCRD) bool {
	return a.summary().SpecHash == b.summary().SpecHash && equality.Semantic.DeepEqual(crd.Webhook(&a.Spec), crd.Webhook(&b.Spec))
}

func (p *planner) pull(ctx context.Context, x *export, c *release.Candidate) (_ *bundle.Bundle, err error) {
	key := Selection{Export: x.Name, ID: c.ID}
	if p.bundles[key] == nil {
		p.bundles[key], err = p.registry.Pull(ctx, x.releases[c.Version], c.Channel)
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
