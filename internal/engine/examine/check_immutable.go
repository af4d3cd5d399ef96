package examine

import (
	"context"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

func init() { onPaper = append(onPaper, checkImmutable) }

// checkImmutable finds what a dry run misses where the CRD comes from an earlier hop.
func checkImmutable(_ context.Context, c *Case) error {
	var field string
	s := c.Own
	switch {
	case s.Before == nil:
		return nil
	case s.Before.Spec.Scope != s.Target.Spec.Scope:
		field = "spec.scope"
	case s.Before.Spec.Names.Kind != s.Target.Spec.Names.Kind:
		field = "spec.names.kind"
	default:
		return nil
	}
	f := s.Subject().Block(v1alpha1.FindingRefused, "%s would change its %s, which is immutable", s.CRD, field)
	// This deletes objects, so it is no remedy, which would be offered as the way out. A CRD that is only deleted would be repaired.
	if c.Spec != nil {
		f = f.Adding("Only replacing the CRD by hand gets past that, and it deletes its objects: save them, set `suspend: true` in the CrdExtension, " +
			"run `kubectl delete crd " + s.CRD + "`, create this release's CRD, and set `adopt: true` in place of suspend.")
	}
	c.find(f)
	return nil
}
