package examine

import (
	"context"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

func init() { onPaper = append(onPaper, checkNames) }

// checkNames finds a name that another CRD of the group has.
func checkNames(_ context.Context, c *Case) error {
	if name, holder := live.NameConflict(c.Own.Target, c.Before, c.After); holder != "" {
		conflict := c.Own.Subject().Block(v1alpha1.FindingNameConflict, "%s cannot have the %s, which %s has", c.Own.CRD, name, holder)
		c.find(conflict.MendedBy("free the name that " + c.Own.CRD + " needs"))
	}
	return nil
}
