package main

import (
	"fmt"
	"strings"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/diff"
)

// tellCheck tells the verdict, then what blocks, and then what changes.
func tellCheck(p *page, c *plan.Check) {
	const room = 6 // for the changes, of which the scan has judged the harm
	p.verdict(verdictOnCheck(c))
	tellBlockers(p, c.Findings)
	tellWarnings(p, c.Findings)
	if len(c.CRDs)+c.Objects == 0 {
		return
	}
	p.paragraph(countChecked(c))
	written := plan.Only(c.CRDs, func(crd plan.CheckedCRD) bool { return p.all || crd.Action != plan.Unchanged })
	tellActions(p, written, func(crd plan.CheckedCRD) action {
		if crd.Action == plan.Unchanged {
			return action{verb: "same", name: crd.CRD}
		}
		return action{verb: string(crd.Action), name: crd.CRD}
	})
	var changes []diff.Change
	for _, crd := range c.CRDs {
		changes = append(changes, crd.Changes...)
	}
	if len(changes) > 0 {
		p.paragraph("The API's changes, whether or not they affect this cluster: " + countChanges(changes) + ".")
		tellChanges(p, changes, room)
	}
}

func verdictOnCheck(c *plan.Check) (style, string) {
	switch blockers, warnings := plan.Only(c.Findings, blocks), countWarnings(c.Findings); {
	case len(blockers) > 0:
		crds := distinct(blockers, func(f v1alpha1.Finding) string { return f.CRD })
		return red, fmt.Sprintf("Blocked: %s in %s.%s", text.Count(len(blockers), "finding"), text.Count(len(crds), "CRD"), warnings)
	case c.Unanswered != nil:
		return red, "No verdict: an API version stops being served, and who still uses it is not known." + warnings
	case len(c.CRDs)+c.Objects == 0:
		return yellow, "Nothing to check: the manifests hold no CRD and no custom object."
	case warnings != "":
		return yellow, "OK: nothing blocks." + warnings
	}
	return green, "OK: nothing blocks."
}

func countChecked(c *plan.Check) string {
	var counts []string
	for _, same := range alike(c.CRDs, func(crd plan.CheckedCRD) plan.Action { return crd.Action }) {
		what := strings.ToLower(string(same[0].Action))
		if same[0].Action != plan.Unchanged {
			what = "to " + what
		}
		counts = append(counts, text.Count(len(same), "CRD")+" "+what)
	}
	if c.Objects > 0 {
		counts = append(counts, text.Count(c.Objects, "custom object"))
	}
	return "The manifests hold " + enumerate(counts) + "."
}
