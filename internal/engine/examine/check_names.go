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
		remedy := "take the " + name + " out of the spec.names of " + holder + ", or delete that CRD if nothing needs it"
		if held := c.Before[holder]; held == nil {
			remedy = "" // It comes with this very release.
		} else if export := held.Marks.Export; export != "" && export != c.Own.Export {
			remedy = "set `mode: Observe` in the CrdExtension " + export + ", which would undo this, and then " + remedy
		}
		c.find(conflict.MendedBy(remedy))
	}
	return nil
}
