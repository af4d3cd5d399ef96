package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/fleet"
	"github.com/crdpm/crdpm/internal/engine/audit"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/release"
)

// tellTable ends a report on several clusters with a row for each. Cells returns none for a cluster that gave no result.
func tellTable[C entry](p *page, all []C, columns []string, cells func(C) []string) {
	rows := [][]string{slices.Concat([]string{"CONTEXT"}, columns)}
	for _, c := range all {
		row := cells(c)
		if row == nil {
			row = slices.Repeat([]string{"?"}, len(columns))
		}
		rows = append(rows, slices.Concat([]string{c.Name()}, row))
	}
	p.tellFolded()
	p.folded = tally{}
	p.gap()
	p.table("", rows)
}

// verdictOnAll counts the clusters for which no holds, and those without an answer. The words open the line.
func verdictOnAll[C entry](all []C, no func(C) bool, ofNo, ofYes string) (style, string) {
	failed, of := len(plan.Only(all, func(c C) bool { return c.Err() != nil })), text.Count(len(all), "cluster")
	switch noes := len(plan.Only(all, no)); {
	case noes > 0 && failed > 0:
		return red, fmt.Sprintf("%s in %d of %s, and no answer from %d.", ofNo, noes, of, failed)
	case noes > 0:
		return red, fmt.Sprintf("%s in %d of %s.", ofNo, noes, of)
	case failed > 0:
		return red, fmt.Sprintf("No answer from %d of %s.", failed, of)
	}
	return green, ofYes + " of " + of + "."
}

// tellPlans has what blocks in any cluster before what changes in the first.
func tellPlans(p *page, all clusters[fleet.Planned]) {
	p.verdict(verdictOnAll(all.Clusters, isBlocked, "Blocked", "OK in each"))
	tellClusters(p, all.Clusters, func(fleet.Planned) tense { return toTake })

	var exports []string
	for _, c := range all.Clusters {
		if c.Plan != nil {
			exports = append(exports, c.Exports()...)
		}
	}
	exports = slices.Compact(slices.Sorted(slices.Values(exports)))
	tellTable(p, all.Clusters, slices.Concat(exports, []string{"STEPS", "VERDICT"}), func(c fleet.Planned) (row []string) {
		if c.Plan == nil {
			return nil
		}
		for _, export := range exports {
			row = append(row, moveCell(c.Plan, export))
		}
		return append(row, strconv.Itoa(countSteps(c.Plan)), verdictCell(c.Entry, c.OK()))
	})
}

func moveCell(planned *plan.Plan, export string) string {
	from := planned.Status.Installed(export)
	for _, s := range planned.Selected {
		if s.Export == export && s.ID != from {
			if from.Version.IsZero() {
				return releaseCell(s.ID) + " (new)"
			}
			return releaseCell(from) + " -> " + releaseCell(s.ID)
		}
	}
	if planned.Holds(export) {
		return releaseCell(from) + " (Held)"
	}
	return releaseCell(from)
}

func releaseCell(id release.ID) string {
	cell := cmp.Or(id.Version.String(), "-")
	if id.Channel == release.Experimental {
		cell += "/" + string(id.Channel)
	}
	return cell
}

func verdictCell(e fleet.Entry, ok bool) string {
	switch {
	case e.Error != "":
		return "?"
	case ok:
		return "OK"
	}
	return "Blocked"
}

func tellChecks(p *page, all clusters[fleet.Checked]) {
	blocked := func(c fleet.Checked) bool { return c.Check != nil && !c.OK() }
	passes := func(c fleet.Checked) bool { return c.Error == "" && !blocked(c) }
	p.verdict(verdictOnAll(all.Clusters, blocked, "Blocked", "OK in each"))
	troubled := slices.DeleteFunc(slices.Clone(all.Clusters), passes)
	tellAlike(p, append(troubled, plan.Only(all.Clusters, passes)...), "", func(p *page, c fleet.Checked) {
		if c.Check != nil {
			tellCheck(p, c.Check)
		} else {
			p.paragraph(c.Error)
		}
	})
	tellTable(p, all.Clusters, []string{"CREATE", "UPDATE", "BLOCKING", "WARNINGS", "VERDICT"}, func(c fleet.Checked) []string {
		if c.Check == nil {
			return nil
		}
		count := func(action plan.Action) string {
			return strconv.Itoa(len(plan.Only(c.CRDs, func(crd plan.CheckedCRD) bool { return crd.Action == action })))
		}
		blocking := len(plan.Only(c.Findings, blocks))
		return []string{count(plan.Create), count(plan.Update), strconv.Itoa(blocking), strconv.Itoa(len(c.Findings) - blocking), verdictCell(c.Entry, c.OK())}
	})
}

func hasRisks(c fleet.Audited) bool { return c.Report != nil && len(c.Risks) > 0 }

func tellAudits(p *page, all clusters[fleet.Audited]) {
	p.verdict(verdictOnAll(all.Clusters, hasRisks, "Risks found", "No risk found in any"))
	tellAlike(p, all.Clusters, "", func(p *page, c fleet.Audited) {
		if c.Report != nil {
			tellRisks(p, c.Report)
		}
	})
	if slices.ContainsFunc(all.Clusters, hasRisks) {
		p.paragraph("These commands go to the current context. Give each the context that it stands under.")
	}
	tellTable(p, all.Clusters, []string{"APIS", "CRDS", "RISKS"}, func(c fleet.Audited) []string {
		if c.Report == nil {
			return nil
		}
		var risks []string
		for _, same := range alike(c.Risks, func(r audit.Risk) audit.RiskType { return r.Type }) {
			risks = append(risks, fmt.Sprint(len(same), " ", same[0].Type))
		}
		return []string{strconv.Itoa(len(c.APIs)), strconv.Itoa(len(auditedCRDs(c.Report))), cmp.Or(enumerate(risks), "-")}
	})
}
