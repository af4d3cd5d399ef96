// Package planner decides what to do to a cluster: it solves, composes, examines,
// strikes a candidate out, and solves again. It has only a [kube.Reader], and so changes nothing.
package planner

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/go-logr/logr"

	"github.com/crdpm/crdpm/internal/engine/clients"
	"github.com/crdpm/crdpm/internal/engine/declared"
	"github.com/crdpm/crdpm/internal/engine/examine"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/internal/source/builtin"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// A Planner makes plans for one cluster. It is safe for concurrent use.
type Planner struct {
	Cluster kube.Reader
	Clients *clients.Finder
	Sources source.Opener
	// Webhook is nil outside the controller, where no old version can be kept served.
	Webhook Webhook
	// KeepsReleases puts what a plan selects into the cache, where Repair finds it.
	KeepsReleases bool
	// Previews is set where no plan is applied. A dry run that is forbidden is then a finding, and not an error.
	Previews bool

	gates gateMemory
}

// Plan selects releases for the objects and checks each step towards them. A
// candidate that fails a check is struck out. A failure to read strikes nothing:
// it is an error, unless it lies with an export outside the focus, which is then set aside.
func (p *Planner) Plan(ctx context.Context, objects declared.Objects, lessons plan.Lessons) (*plan.Plan, error) {
	p.gates.forgetAllBut(objects)
	d, err := p.draftFrom(ctx, p.Sources, objects, lessons)
	if err != nil {
		return nil, err
	}
	d.reportGates(ctx, objects)
	if p.KeepsReleases {
		d.keepSelected(ctx)
	}
	return d.Plan, nil
}

// Repair is Plan for when a source is down. It reads only the cache, and plans
// only what is installed already, since it cannot know what else there is.
func (p *Planner) Repair(ctx context.Context, objects declared.Objects, lessons plan.Lessons) (*plan.Plan, error) {
	d, err := p.draftFrom(ctx, p.Sources.Cached(), objects, lessons)
	if err != nil {
		return nil, err
	}
	return d.Plan, nil
}

// OwnKinds is Plan for crdpm's own CRDs, whoever installed them. Newer ones stay as they are.
func (p *Planner) OwnKinds(ctx context.Context, _ declared.Objects, lessons plan.Lessons) (*plan.Plan, error) {
	own, err := builtin.New()
	if err != nil {
		return nil, err
	}
	// They are not guarded, since `install --export` hands them to kubectl or to GitOps.
	extension := v1alpha1.CrdExtension{Spec: v1alpha1.CrdExtensionSpec{Adopt: true, Guard: new(false), UpgradePolicy: string(solver.Latest)}}
	extension.Name = live.OwnExport
	x := newExport(&extension, &declared.Extension{Spec: &extension.Spec, AssumeInstalled: own.ID})
	if err := x.list(ctx, own); err != nil {
		return nil, err
	}
	d, err := p.draft(ctx, &question{objects: declared.Objects{Extensions: []v1alpha1.CrdExtension{extension}}, reading: &reading{}, exports: []*export{x}}, lessons)
	if err != nil {
		return nil, err
	}
	return d.Plan, nil
}

// draftFrom sets aside each export whose fault would stop a plan that is not about it.
func (p *Planner) draftFrom(ctx context.Context, sources source.Opener, objects declared.Objects, lessons plan.Lessons) (*draft, error) {
	r := &reading{Opener: sources}
	for {
		var d *draft
		q, err := ask(ctx, r, objects)
		if err == nil {
			d, err = p.draft(ctx, q, lessons)
		}
		if errors.Is(err, errReadMore) {
			continue
		}
		r.refusals = nil
		var again bool
		if objects, again = objects.SetAside(err); !again {
			return d, err
		}
	}
}

// A draft is a plan in the making, and all that is known of the cluster.
type draft struct {
	*question
	// Plan and after start anew with each selection. After is the cluster once the steps so far are taken.
	*plan.Plan
	after live.View

	planner  *Planner
	examiner *examine.Examiner
	// unapproved and contested are the plans that were left out, so that their exports stay.
	unapproved []unapproved
	contested  []plan.Write
}

// draft looks at the cluster, and then tries selections until one passes.
func (p *Planner) draft(ctx context.Context, q *question, lessons plan.Lessons) (_ *draft, err error) {
	if q.server, err = p.Cluster.Version(ctx); err != nil {
		return nil, err
	}
	steering, err := p.steering(ctx, q.objects)
	if err != nil {
		return nil, err
	}
	q.admit(steering)
	now, recalled, err := p.sight(ctx, q)
	if err != nil {
		return nil, err
	}
	if err := q.recognize(ctx, now); err != nil {
		return nil, err
	}
	q.charted = p.Clients.HelmHolds(ctx, now.Where(func(c *live.CRD) bool {
		return c.Foreign() && slices.ContainsFunc(q.exports, func(x *export) bool { return !x.fixed && x.Ships(c.Name) })
	}))
	if err := q.identify(now); err != nil {
		return nil, err
	}
	if err := p.readGates(ctx, q.objects, q.exports); err != nil {
		return nil, err
	}
	q.strikeAll(lessons.Findings)

	d := &draft{question: q, planner: p, examiner: &examine.Examiner{
		Cluster: p.Cluster, Live: now, Ratcheting: scan.RatchetingOf(q.server), Setbacks: slices.Concat(q.objects.Setbacks, lessons.Setbacks),
		Clients: &clients.Look{Finder: p.Clients, Live: now}, Previews: p.Previews,
	}}
	if err := q.search(ctx, d.try); err != nil {
		return nil, err
	}
	d.Status = statusOf(q.objects, q.exports, now, steering)
	d.addUpkeep()
	if d.Operations = order(d.Plan); recalled {
		return d, d.confirm(ctx)
	}
	return d, nil
}

func (p *Planner) steering(ctx context.Context, objects declared.Objects) (declared.Steering, error) {
	return objects.Steering(func() (map[string]map[string]string, error) { return p.Cluster.NamespaceLabels(ctx) })
}

// try composes and examines the steps to one selection.
func (d *draft) try(ctx context.Context, result *solver.Result, answer plan.Answer) error {
	d.after = maps.Clone(d.examiner.Live)
	d.Plan = &plan.Plan{
		Answer: answer, Findings: append(plan.Told(d.strikes...), answer.Unverified...), Contested: d.contested, Ratcheting: d.examiner.Ratcheting,
		Steps: []plan.Step{}, Policies: []plan.PolicyStep{}, Waiting: []plan.Waiting{}, Retained: []plan.Retained{}, Backups: []string{},
	}
	d.addUnapproved()
	for _, hop := range result.Hops {
		if err := d.addHop(ctx, d.export(hop.Export), hop.Candidate); err != nil {
			return plan.FaultOf(hop.Export, err)
		}
	}
	for _, selected := range result.Selected {
		if err := d.addEnd(ctx, d.export(selected.Export), selected.Candidate); err != nil {
			return plan.FaultOf(selected.Export, err)
		}
	}
	if err := d.leaveContested(); err != nil {
		return err
	}
	return d.holdForApproval()
}

// addEnd adds what an export needs once its hops are taken.
func (d *draft) addEnd(ctx context.Context, x *export, selected *release.Candidate) error {
	if err := d.addStrays(x, selected); err != nil {
		return err
	}
	if !x.fixed && !d.Holds(x.Name) {
		if err := d.addMarks(ctx, x, selected.ID); err != nil {
			return err
		}
		if err := d.addPolicies(ctx, x, selected.ID); err != nil {
			return err
		}
	}
	d.addOwners(ctx, x, selected.ID)
	for _, c := range d.after.Of(x.Name) {
		if len(selected.CRDs) > 0 && selected.CRD(c.Name) == nil {
			d.Retained = append(d.Retained, plan.Retained{Export: x.Name, CRD: c.Name, ID: c.Marks.ID})
		}
	}
	return nil
}

func (d *draft) note(findings ...plan.Finding) {
	d.Findings = append(d.Findings, plan.Told(findings...)...)
}

// keepSelected fails no plan, since only a later repair needs the cache.
func (d *draft) keepSelected(ctx context.Context) {
	for _, s := range d.Selected {
		x := d.export(s.Export)
		ids := []release.ID{s.ID}
		if len(x.Spec.FeatureGates) > 0 { // They are worked out from both channels.
			ids = append(ids, release.ID{Version: s.Version, Channel: release.Standard})
		}
		for _, id := range slices.Compact(ids) {
			if x.tended() && x.Candidate(id) != nil {
				if err := x.source.Keep(ctx, id); err != nil {
					logr.FromContextOrDiscard(ctx).Error(err, "Caching what is installed, for repairs during an outage")
				}
			}
		}
	}
}
