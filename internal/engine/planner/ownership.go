package planner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// checkOwnership strikes out the first hop that ships what is not its export's to ship.
func (q *question) checkOwnership(hops []solver.Selection) error {
	owners := maps.Clone(q.owners)
	for _, hop := range hops {
		x := q.export(hop.Export)
		var (
			barred   []release.CRD
			findings []plan.Finding
		)
		for _, c := range hop.CRDs {
			if why := x.bars(&c, owners[c.Name]); why != "" {
				barred, findings = append(barred, c), append(findings, x.about(hop.ID, c.Name).Block(v1alpha1.FindingNotAllowed, "%s %s", c.Name, why))
			}
		}
		for i := range findings {
			findings[i] = findings[i].MendedBy(q.toShip(x, barred, owners))
		}
		if err := q.strike(x, hop.ID, findings...); err != nil {
			return err
		}
		for _, c := range hop.CRDs {
			owners[c.Name] = x.Name
		}
	}
	return nil
}

// bars says why the export may not ship a CRD, or nothing.
func (x *export) bars(c *release.CRD, owner string) string {
	switch {
	case c.Group == v1alpha1.GroupVersion.Group && !x.MayShip(c.Group):
		return "is in crdpm's own API group, which no export may ship"
	case owner != "" && owner != x.Name:
		return "belongs to the export " + owner
	case !x.MayShip(c.Group):
		return "is in an API group that spec.groups does not list"
	}
	return ""
}

// toShip returns all that it takes for an export to have the CRDs that it is barred from, or nothing if it never can.
// Lifting one bar is no help where the next stands behind it.
func (q *question) toShip(x *export, barred []release.CRD, owners map[string]string) string {
	var (
		steps, rivals []string
		foreign       []*live.CRD
		groups        = slices.Clone(x.Groups)
	)
	for _, c := range barred {
		if c.Group == v1alpha1.GroupVersion.Group {
			return ""
		}
		if !x.MayShip(c.Group) && !slices.Contains(groups, c.Group) {
			groups = append(groups, c.Group)
		}
		owner := owners[c.Name]
		if owner != "" && owner != x.Name && !slices.Contains(rivals, owner) {
			rivals = append(rivals, owner)
			steps = append(steps, fmt.Sprintf("delete the CrdExtension %s or set its mode to Observe, "+
				"run `crdpm disown %[1]s`, which lets go of all its CRDs", owner))
		}
		if now := q.now[c.Name]; now != nil && owner != x.Name {
			foreign = append(foreign, now.Disowned())
		}
	}
	if slices.ContainsFunc(foreign, isProviders) {
		return ""
	}
	settings := x.toAdopt(foreign, len(foreign)+len(rivals) > 0)
	if len(groups) > len(x.Groups) {
		settings = slices.Insert(settings, 0, "`groups: ["+strings.Join(groups, ", ")+"]`")
	}
	if len(settings) > 0 {
		steps = append(steps, "set "+strings.Join(settings, " and ")+" in the CrdExtension "+x.Name)
	}
	return strings.Join(steps, ", and ")
}
