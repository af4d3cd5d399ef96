package cluster

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/text"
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
	conversion *Conversion
	backsUp    bool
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
		findings = slices.Concat(findings, checkWebhook(&steps[i]), checkIdentity(&steps[i]), checkNames(&steps[i], before, after))
	}
	if len(findings) > 0 {
		return nil, findings, nil
	}

	verdicts, err := largestFirst(ctx, steps, func(ctx context.Context, step Step) (verdict, error) {
		if known, ok := p.verdicts[step.key()]; ok {
			return known, nil
		}
		return p.ask(ctx, &step)
	})
	for i, v := range verdicts {
		p.verdicts[steps[i].key()] = v
		findings = append(findings, v.findings...)
		if !v.futile {
			effective = append(effective, steps[i].take(v))
		}
	}
	return effective, findings, err
}

// ask scans the objects that a step could hurt, and then has the API server try it.
func (p *planner) ask(ctx context.Context, s *Step) (v verdict, err error) {
	live := p.live[s.CRD]
	if live != nil && s.before != live && s.Action == Update {
		// A later hop is judged by the objects of today, and so with the conversions of the hops before it.
		direct := *s
		direct.before, direct.move = live, nil
		direct.From, _ = s.export.origin(live)
		if live.oneWay() {
			return p.dryRun(ctx, s, live)
		} else if _, err := s.export.planMove(&direct); err != nil {
			return v, err
		}
		s = &direct
	}
	if live != nil && live.DeletionTimestamp != nil {
		return v, live.trouble()
	}
	if findings := s.recalled(p.setbacks); findings != nil {
		return verdict{findings: findings}, nil
	}
	if live != nil && s.Action == Update {
		if v.inspection, err = s.newInspection(live, p.ratcheting); errors.Is(err, scan.ErrUnreadable) {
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
			v.backsUp = slices.ContainsFunc(tally.Found(), func(f *scan.Found) bool { return v.inspection.backsUp(f.Hit) })
			if s.move != nil {
				v.conversion = s.move.tell(tally, s.target)
			}
		}
	}
	if slices.ContainsFunc(v.findings, isBlocking) {
		return v, nil
	}
	if v.inspection != nil && len(v.inspection.Hazards) > 0 && !s.needsBridge() && live.bridge == nil {
		if refused, err := p.dryRunFence(ctx, s, live, v.inspection.Hazards); err != nil || refused != nil {
			return verdict{findings: refused}, err
		}
	}
	if s.needsBridge() && v.inspection != nil && live.bridge == nil {
		if refused, err := p.dryRunBridge(ctx, s, live); err != nil || refused != nil {
			return verdict{findings: refused}, err
		}
	}
	tried, err := p.dryRun(ctx, s, live)
	v.findings = append(v.findings, tried.findings...)
	v.futile = tried.futile
	return v, err
}

// take notes what the cluster said in the step.
func (s Step) take(v verdict) Step {
	s.Checked, s.Conversion, s.inspection, s.backsUp = v.checked, v.conversion, v.inspection, v.backsUp
	if s.inspection != nil && s.fencesFirst() {
		s.Fence = append(s.Fence, text.Strings(s.inspection.Hazards)...)
	}
	return s
}

// checkWebhook keeps a publisher from having objects sent out of the cluster.
func checkWebhook(s *Step) []v1alpha1.Finding {
	if webhook := crd.Webhook(&s.target.Spec); webhook != nil && webhook.URL != nil && s.export.spec.ConversionWebhook == nil &&
		!servesOld(s.target.definition) {
		return s.block(v1alpha1.FindingNotAllowed, "%s would send its objects to a conversion webhook at a URL of the publisher's choosing, "+
			"and only spec.conversionWebhook may name one", s.CRD)
	}
	return nil
}
