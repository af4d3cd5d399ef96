package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/fleet"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
)

func (a *app) surveyFleet(ctx context.Context, f *fleet.Fleet, output format) error {
	results := f.Survey(ctx)
	if err := report(a.stdout, output, clusters[fleet.Surveyed]{results}, tellOverview); err != nil {
		return err
	}
	var v verdict
	for _, c := range results {
		v.add(c.Err(), func() bool { return c.OK() }) //nolint:gocritic // Beside an error, there is no result to take a method of.
	}
	return v.err()
}

// tellOverview shows clusters against exports, and below that what needs a look.
func tellOverview(p *page, all clusters[fleet.Surveyed]) {
	var exports []string
	for _, c := range all.Clusters {
		if c.Status != nil {
			for _, x := range c.Exports {
				exports = append(exports, x.Export)
			}
		}
	}
	exports = slices.Compact(slices.Sorted(slices.Values(exports)))

	rows := [][]string{slices.Concat([]string{"CONTEXT"}, exports, []string{"SATISFIED", "GUARD"})}
	for _, c := range all.Clusters {
		row := []string{c.Context}
		if c.Status == nil {
			rows = append(rows, append(row, slices.Repeat([]string{"?"}, len(exports)+2)...))
			continue
		}
		for _, export := range exports {
			row = append(row, exportCell(c.Exports, export))
		}
		rows = append(rows, append(row, satisfiedCell(c.Requirements), guardCell(c.Guard)))
	}
	p.table("", rows)

	for _, c := range all.Clusters {
		if c.Status != nil {
			notes, troubles := remarksOn(c.Status)
			for _, remark := range append(notes, troubles...) {
				p.paragraph(c.Context + ": " + remark)
			}
		}
	}
}

func exportCell(exports []plan.ExportStatus, name string) string {
	i := slices.IndexFunc(exports, func(x plan.ExportStatus) bool { return x.Export == name })
	if i < 0 {
		return "-"
	}
	x := exports[i]
	cell := cmp.Or(x.Version.String(), "-")
	if x.Channel == release.Experimental {
		cell += "/" + string(x.Channel)
	}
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
