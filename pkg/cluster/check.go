package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/crd"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// maxMessage bounds a finding's message, in bytes. The API server's own can quote a whole schema.
const maxMessage = 1024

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
	findings []v1alpha1.Finding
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
		return p.dryRun(ctx, &step, p.live[step.CRD])
	})
	for i, v := range verdicts {
		p.verdicts[steps[i].key()] = v
		if findings = append(findings, v.findings...); !v.futile {
			effective = append(effective, steps[i])
		}
	}
	return effective, findings, err
}

// block returns a blocking finding about the step.
func (s *Step) block(kind v1alpha1.FindingType, format string, args ...any) []v1alpha1.Finding {
	return []v1alpha1.Finding{{
		Type:     kind,
		Blocking: true,
		Export:   s.Export,
		Version:  s.Version.String(),
		Channel:  string(s.Channel),
		CRD:      s.CRD,
		Message:  text.Clip(fmt.Sprintf(format, args...), maxMessage),
	}}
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
