package planner

import (
	"context"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// addOwners tells of the export's CRDs that keep an owner, for as long as they do. Some
// clusters let only those who may delete a CRD remove its owner, and the controller may not.
func (d *draft) addOwners(ctx context.Context, x *export, selected release.ID) {
	var crds, owners []string
	for _, after := range d.after.Of(x.Name) {
		c := d.now[after.Name]
		if c == nil || len(c.OwnerReferences) == 0 || c.Foreign() && !d.planner.Cluster.KeepsOwners(ctx, c) {
			continue
		}
		crds = append(crds, c.Name)
		for _, owner := range c.OwnerReferences {
			owners = append(owners, owner.Kind+" "+owner.Name)
		}
	}
	if len(crds) == 0 {
		return
	}
	slices.Sort(owners)
	d.note(plan.Subject{Export: x.Name, ID: selected, CRD: crds[0]}.Warn(v1alpha1.FindingAdopted,
		"%s still owns %s. If it is deleted, only the guard keeps them and their objects. To end that, have somebody who may delete CRDs run "+
			"`kubectl patch crd %s --type=merge -p '{\"metadata\":{\"ownerReferences\":null}}'`.",
		text.List(slices.Compact(owners), 3), text.Count(len(crds), "CRD"), strings.Join(crds, " ")))
}
