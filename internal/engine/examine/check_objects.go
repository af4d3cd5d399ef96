package examine

import (
	"context"
	"errors"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/scan"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

func init() { byReading = append(byReading, checkObjects) }

// checkObjects scans the stored objects that a step could hurt.
func checkObjects(ctx context.Context, c *Case) (err error) {
	s := c.Step
	// Nothing shows the objects under a bridge that was written over. It is taken back, and then there is a new plan.
	if s.Action != plan.Update || s.Before.Planned() || s.Before.Bridge != nil && s.Before.Bridge.Breached {
		return nil
	}
	if c.Inspection, err = s.Inspect(s.Before, c.Ratcheting); errors.Is(err, scan.ErrUnreadable) {
		c.find(s.Subject().Block(v1alpha1.FindingRefused, "%s cannot be checked: %v", s.CRD, err).MendedBy(s.ServeStorage()))
		return nil
	} else if err != nil || len(c.Inspection.Views) == 0 {
		return err
	}
	if c.Tally, err = c.Cluster.Scan(ctx, kube.Collection{CRD: s.Before, Export: s.Export}, c.Inspection.Scan, nil); err == nil {
		c.find(c.Inspection.Findings(c.Tally)...)
	}
	return err
}
