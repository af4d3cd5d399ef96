package cluster

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/admission/policy"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// A PolicyStep writes or removes one admission policy or binding.
type PolicyStep struct {
	Export string `json:"export"`
	Kind   string `json:"kind"`
	Name   string `json:"name"`
	// Action is Create, Update or Remove.
	Action Action `json:"action"`

	object policy.Object
}

func newPolicyStep(export string, action Action, o policy.Object) PolicyStep {
	return PolicyStep{export, string(o.Kind), o.Name, action, o}
}

func (s *PolicyStep) closesGates() bool {
	return s.Action != Remove && s.Name == gate.PolicyName(s.Export)
}

// addPolicies adds the steps that give the export just the policies that it
// should have with the selected candidate. It strikes that out if it cannot have them.
func (p *planner) addPolicies(ctx context.Context, plan *Plan, x *export, selected release.ID, after view) (ok bool, err error) {
	c, about := x.candidate(selected), subject{export: x.Name, ID: selected}
	if c == nil || x.builtIn != nil {
		return true, nil
	}
	gates, err := p.gatePolicy(ctx, x, c, after)
	if err != nil {
		return false, err
	}
	var remedies []string
	if x.spec.ApplyPolicies {
		remedies = append(remedies, "set `applyPolicies: false`")
	}
	if len(gates) > 0 {
		if frozen, err := p.freezeWithoutPolicies(ctx, x, selected); frozen || err != nil {
			return false, err
		}
		remedies = append(remedies, "close no gate")
	}
	wanted, findings, err := p.carriedPolicies(ctx, x, c)
	wanted = append(wanted, gates...)
	var steps []PolicyStep
	for i := 0; i < len(wanted) && err == nil; i++ {
		var (
			step    *PolicyStep
			refusal []v1alpha1.Finding
		)
		if step, refusal, err = p.checkPolicy(ctx, x, about, wanted[i]); step != nil {
			steps = append(steps, *step)
		}
		findings = append(findings, refusal...)
	}
	if err != nil || p.strike(x, selected, findings, strings.Join(remedies, " and ")+" in the CrdExtension") {
		return false, err
	}

	present, err := p.policiesOf(ctx, x.Name)
	if lacksRights(err) && len(wanted) == 0 {
		err = nil // Whoever may not read policies has written none.
	}
	for _, o := range slices.Backward(present) {
		if !slices.ContainsFunc(wanted, func(w policy.Object) bool { return w.Kind == o.Kind && w.Name == o.Name }) {
			steps = append(steps, newPolicyStep(x.Name, Remove, o))
		}
	}
	plan.Policies = append(plan.Policies, steps...)
	plan.Findings = append(plan.Findings, findings...)
	return err == nil, err
}

// carriedPolicies returns those of the release, if the owner wants them.
func (p *planner) carriedPolicies(ctx context.Context, x *export, c *release.Candidate) ([]policy.Object, []v1alpha1.Finding, error) {
	if !x.spec.ApplyPolicies {
		return nil, nil, nil
	}
	b, err := p.pull(ctx, x, c)
	if err != nil || len(b.Policies()) == 0 {
		return nil, nil, err
	}
	about := subject{export: x.Name, ID: c.ID}
	if has, err := p.hasPolicies(ctx); !has {
		return nil, about.warn(v1alpha1.FindingRefused,
			"the release's admission policies are left out, since this API server has none"), err
	}
	var groups []string
	for _, crd := range c.CRDs {
		groups = append(groups, crd.Group)
	}
	slices.Sort(groups)
	wanted, err := policy.Confine(b.PolicyManifests(), slices.Compact(groups))
	if err != nil {
		return nil, about.block(v1alpha1.FindingNotAllowed, "%v", err), nil
	}
	return wanted, nil, nil
}

// checkPolicy dry-runs one policy. It returns no step where the cluster has it already.
func (p *planner) checkPolicy(ctx context.Context, x *export, about subject, o policy.Object) (*PolicyStep, []v1alpha1.Finding, error) {
	o.Labels = overlay(o.Labels, map[string]string{ExportLabel: x.Name})
	o.Annotations = overlay(o.Annotations, map[string]string{formatAnnotation: marksFormat})
	live, err := decodePolicy(ctx, policyRequest(p.discovery.RESTClient().Get(), &o))
	if apierrors.IsNotFound(err) {
		live, err = nil, nil
	}
	switch {
	case err != nil:
		return nil, nil, blamePolicy(x.Name, "reading", &o, err)
	case live == nil:
	case live.Labels[ExportLabel] == "" && !x.spec.Adopt:
		return nil, about.block(v1alpha1.FindingUnmanaged,
			"something else installed %s %s, and only `adopt: true` takes it over", o.Kind, o.Name), nil
	case cmp.Or(live.Labels[ExportLabel], x.Name) != x.Name:
		return nil, about.block(v1alpha1.FindingNotAllowed, "%s %s belongs to the export %s", o.Kind, o.Name, live.Labels[ExportLabel]), nil
	}

	stored, err := p.applyPolicy(ctx, &o, metav1.DryRunAll)
	switch {
	case isRefusal(err):
		return nil, about.block(v1alpha1.FindingRefused, "the API server refuses %s %s: %v", o.Kind, o.Name, err), nil
	case err != nil:
		return nil, nil, blamePolicy(x.Name, "checking", &o, err)
	case live == nil:
		return new(newPolicyStep(x.Name, Create, o)), nil, nil
	case bytes.Equal(stored.Spec, live.Spec) && includes(live.Labels, o.Labels) && includes(live.Annotations, o.Annotations):
		return nil, nil, nil
	default:
		return new(newPolicyStep(x.Name, Update, o)), nil, nil
	}
}
