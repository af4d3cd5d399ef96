package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/crd"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// A stepKey tells steps apart that would write different things.
type stepKey struct {
	export, crd string
	id          release.ID
	kept        string
}

func (s *Step) key() stepKey {
	return stepKey{s.Export, s.CRD, s.ID, strings.Join(s.KeptVersions, ",")}
}

// A verdict is what the cluster says of a step.
type verdict struct {
	findings   []v1alpha1.Finding
	inspection *inspection
	checked    *int
	// futile is set where the server would store just what it has, as one does
	// that drops a field too new for it.
	futile bool
}

// check returns the findings about the steps of one hop, and the steps that
// would change anything. It asks the cluster only if it finds nothing itself.
func (p *planner) check(ctx context.Context, steps []Step, before view) (effective []Step, findings []v1alpha1.Finding, err error) {
	after := maps.Clone(before)
	for _, step := range steps {
		after[step.CRD] = step.target
	}
	for i := range steps {
		findings = slices.Concat(findings, checkClaim(&steps[i]), checkIdentity(&steps[i]), checkNames(&steps[i], before, after))
	}
	if len(findings) > 0 {
		return nil, findings, nil
	}

	verdicts, err := parallel.Map(ctx, crdsAtOnce, steps, func(ctx context.Context, step Step) (verdict, error) {
		if known, ok := p.verdicts[step.key()]; ok {
			return known, nil
		}
		return p.ask(ctx, &step)
	})
	for i, v := range verdicts {
		p.verdicts[steps[i].key()] = v
		if findings = append(findings, v.findings...); !v.futile {
			effective = append(effective, steps[i].take(v))
		}
	}
	return effective, findings, err
}

// ask scans the objects that a step could hurt, and then has the API server try it.
func (p *planner) ask(ctx context.Context, s *Step) (v verdict, err error) {
	live := p.live[s.CRD]
	if live != nil && live.DeletionTimestamp != nil {
		return v, live.trouble()
	}
	if live != nil && s.Action == Update {
		if v.inspection, err = newInspection(live, s.target, s.accept, p.ratcheting); errors.Is(err, scan.ErrUnreadable) {
			return verdict{findings: s.block(v1alpha1.FindingRefused, "%s cannot be checked: %v", s.CRD, err)}, nil
		} else if err != nil {
			return v, err
		}
		if len(v.inspection.Views) > 0 {
			tally, err := p.inspect(ctx, v.inspection, nil)
			if err != nil {
				return v, err
			}
			v.checked, v.findings = &tally.Objects, v.inspection.findings(tally)
		}
	}
	if slices.ContainsFunc(v.findings, isBlocking) {
		return v, nil
	}
	tried, err := p.dryRun(ctx, s, live)
	v.findings, v.futile = append(v.findings, tried.findings...), tried.futile
	return v, err
}

// take notes what the cluster said in the step.
func (s Step) take(v verdict) Step {
	if s.Checked, s.inspection = v.checked, v.inspection; s.inspection != nil {
		for _, path := range s.inspection.Hazards {
			s.Fence = append(s.Fence, path.String())
		}
	}
	return s
}

// checkClaim finds whether the export may write such a CRD at all.
func checkClaim(s *Step) []v1alpha1.Finding {
	webhook := crd.Webhook(&s.target.Spec)
	switch {
	case s.target.Spec.Group == v1alpha1.GroupVersion.Group:
		return s.block(v1alpha1.FindingNotAllowed, "%s is in crdpm's own API group, which no export may ship", s.CRD)
	case s.before != nil && s.before.marks.export == "":
		return s.block(v1alpha1.FindingUnmanaged, "%s was installed by %s, and crdpm does not write over another installer", s.CRD, installerOf(s.before))
	case s.before != nil && s.before.marks.export != s.Export:
		return s.block(v1alpha1.FindingNotAllowed, "%s belongs to the export %s", s.CRD, s.before.marks.export)
	case webhook != nil && webhook.URL != nil:
		return s.block(v1alpha1.FindingNotAllowed, "%s would send its objects to a conversion webhook at a URL of the publisher's choosing", s.CRD)
	}
	return nil
}

// installerOf names whoever owns the versions of a CRD.
func installerOf(live *liveCRD) string {
	for _, entry := range live.ManagedFields {
		if entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.String(), `"f:versions"`) {
			return entry.Manager
		}
	}
	return "something else"
}
