package planner

import (
	"cmp"
	"context"
	"slices"

	"github.com/crdpm/crdpm/internal/admission/policy"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

const withoutPolicies = "set `applyPolicies: false` in the CrdExtension"

// addPolicies adds the steps that give the export just the policies that it
// should have with the selected candidate. It strikes that out if it cannot have them.
func (d *draft) addPolicies(ctx context.Context, x *export, selected release.ID) error {
	c := x.Candidate(selected)
	if c == nil {
		return nil
	}
	gates, err := d.gatePolicy(ctx, x, c)
	if err != nil {
		return err
	}
	wanted, findings, err := d.carriedPolicies(ctx, x, c)
	if err != nil {
		return err
	}
	carried := len(wanted)
	wanted = append(wanted, gates...)
	for i, o := range wanted {
		without := withoutPolicies
		if i >= carried {
			without = "close no gate in spec.featureGates"
		}
		found, err := d.addPolicy(ctx, x, selected, live.MarkPolicy(o, x.Name), without)
		if err != nil {
			return err
		}
		findings = append(findings, found...)
	}
	if err := d.strike(x, selected, findings...); err != nil {
		return err
	}
	d.note(findings...)

	present, err := d.planner.Cluster.Policies(ctx, x.Name)
	if kube.LacksRights(err) && len(wanted) == 0 {
		return nil // Whoever may not read policies has written none.
	}
	for _, o := range slices.Backward(present) {
		if !slices.ContainsFunc(wanted, func(w policy.Object) bool { return w.Kind == o.Kind && w.Name == o.Name }) {
			d.addPolicyStep(x, plan.Remove, o)
		}
	}
	return err
}

func (d *draft) addPolicyStep(x *export, action plan.Action, o policy.Object) {
	d.Policies = append(d.Policies, plan.PolicyStep{Export: x.Name, Kind: string(o.Kind), Name: o.Name, Action: action, Object: o})
}

// carriedPolicies returns those of the release, if the owner wants them.
func (d *draft) carriedPolicies(ctx context.Context, x *export, c *release.Candidate) ([]policy.Object, []plan.Finding, error) {
	if !x.Spec.ApplyPolicies {
		return nil, nil, nil
	}
	b, err := x.pull(ctx, c.ID)
	if err != nil || len(b.Policies()) == 0 {
		return nil, nil, err
	}
	about := x.about(c.ID, "")
	if has, err := d.planner.Cluster.HasPolicies(ctx); !has {
		return nil, []plan.Finding{about.Warn(v1alpha1.FindingRefused, "the release's admission policies are left out, since this API server has none")}, err
	}
	var groups []string
	for _, published := range c.CRDs {
		groups = append(groups, published.Group)
	}
	slices.Sort(groups)
	wanted, err := policy.Confine(b.PolicyManifests(), slices.Compact(groups))
	if err != nil {
		return nil, []plan.Finding{about.Block(v1alpha1.FindingNotAllowed, "%v", err).MendedBy(withoutPolicies)}, nil
	}
	return wanted, nil, nil
}

// addPolicy dry-runs one policy, and adds a step unless the cluster has it already. Without says how to do without it.
func (d *draft) addPolicy(ctx context.Context, x *export, id release.ID, o policy.Object, without string) ([]plan.Finding, error) {
	block := func(kind v1alpha1.FindingType, remedy, format string, args ...any) ([]plan.Finding, error) {
		return []plan.Finding{x.about(id, "").Block(kind, format, args...).MendedBy(remedy)}, nil
	}
	now, err := d.planner.Cluster.Policy(ctx, o)
	switch {
	case err != nil:
		return nil, err
	case now == nil:
	case now.Labels[live.ExportLabel] == "" && !x.Adopts:
		return block(v1alpha1.FindingUnmanaged, "set `adopt: true` in the CrdExtension to take it over, or "+without, "something else installed %s %s", o.Kind, o.Name)
	case cmp.Or(now.Labels[live.ExportLabel], x.Name) != x.Name:
		return block(v1alpha1.FindingNotAllowed, without, "%s %s belongs to the export %s", o.Kind, o.Name, now.Labels[live.ExportLabel])
	}
	var findings []plan.Finding
	stored, err := d.planner.Cluster.TryPolicy(ctx, o)
	if d.examiner.GoesWithout(err) {
		findings = append(findings, x.about(id, "").NotTried(string(o.Kind)+" "+o.Name))
		stored, err = o.Defaulted()
	}
	switch {
	case kube.IsRefusal(err):
		return block(v1alpha1.FindingRefused, without, "the API server refuses %s %s: %v", o.Kind, o.Name, err)
	case err != nil:
		return nil, err
	case now == nil:
		d.addPolicyStep(x, plan.Create, o)
	case !stored.HasSpecOf(now) || !live.Includes(now.Labels, o.Labels) || !live.Includes(now.Annotations, o.Annotations):
		d.addPolicyStep(x, plan.Update, o)
	default:
		return nil, nil // It is not written.
	}
	return findings, nil
}
