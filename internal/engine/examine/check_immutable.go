package examine

import (
	"context"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

func init() { onPaper = append(onPaper, checkImmutable) }

// checkImmutable finds what a dry run misses where the CRD comes from an earlier hop.
func checkImmutable(_ context.Context, c *Case) error {
	switch s := c.Own; {
	case s.Before == nil:
	case s.Before.Spec.Scope != s.Target.Spec.Scope:
		c.block(v1alpha1.FindingRefused, "%s would change its spec.scope, which is immutable", s.CRD)
	case s.Before.Spec.Names.Kind != s.Target.Spec.Names.Kind:
		c.block(v1alpha1.FindingRefused, "%s would change its spec.names.kind, which is immutable", s.CRD)
	}
	return nil
}
