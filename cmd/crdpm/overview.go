package main

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/fleet"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
)

// tellOverview tells what needs a look, and then shows clusters against exports.
func tellOverview(p *page, all clusters[fleet.Surveyed]) {
	var (
		exports []string
		remarks []message
	)
	for _, c := range all.Clusters {
		if c.Status != nil {
			notes, troubles := remarksOn(c.Status)
			for _, remark := range append(notes, troubles...) {
				remarks = append(remarks, message{c.Context, remark})
			}
			for _, x := range c.Exports {
				exports = append(exports, x.Export)
			}
		}
	}
	exports = slices.Compact(slices.Sorted(slices.Values(exports)))

	for _, same := range alike(remarks, func(m message) string { return m.words }) {
		p.paragraph(enumerate(distinct(same, func(m message) string { return m.name })) + ": " + same[0].words)
	}
	tellTable(p, all.Clusters, slices.Concat(exports, []string{"SATISFIED", "GUARD"}), func(c fleet.Surveyed) (row []string) {
		if c.Status == nil {
			return nil
		}
		for _, export := range exports {
			row = append(row, exportCell(c.Exports, export))
		}
		return append(row, satisfiedCell(c.Requirements), guardCell(c.Guard))
	})
}

func exportCell(exports []plan.ExportStatus, name string) string {
	i := slices.IndexFunc(exports, func(x plan.ExportStatus) bool { return x.Export == name })
	if i < 0 {
		return "-"
	}
	x := exports[i]
	cell := releaseCell(release.ID{Version: x.Version, Channel: x.Channel})
	if len(x.Deleting) > 0 {
		cell += " (Deleting)"
	} else if meta.IsStatusConditionFalse(x.Conditions, v1alpha1.ConditionReady) {
		cell += fmt.Sprintf(" (%s)", meta.FindStatusCondition(x.Conditions, v1alpha1.ConditionReady).Reason)
	}
	return cell
}

func satisfiedCell(requirements []plan.RequirementStatus) string {
	var satisfied, ignored int
	for _, r := range requirements {
		if r.Ignored {
			ignored++
		} else if r.Satisfied {
			satisfied++
		}
	}
	cell := fmt.Sprintf("%d/%d", satisfied, len(requirements)-ignored)
	if ignored > 0 {
		cell += fmt.Sprintf(" (%d ignored)", ignored)
	}
	return cell
}

func guardCell(guard cluster.GuardState) string {
	switch {
	case guard.On && guard.Message != "":
		return "partly"
	case guard.On:
		return "on"
	case guard.Message != "":
		return "off"
	}
	return "?"
}
