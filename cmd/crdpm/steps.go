package main

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// tellPlan ends with the closing, into which it puts the number of steps.
func tellPlan(closing string) func(*page, *cluster.Plan) {
	return func(p *page, planned *cluster.Plan) {
		// Exports come in the order in which they are first written.
		firstStep := func(s plan.Selection) int {
			return slices.IndexFunc(planned.Steps, func(step plan.Step) bool { return step.Export == s.Export })
		}
		byFirstStep := func(a, b plan.Selection) int { return firstStep(a) - firstStep(b) }
		for _, selection := range slices.SortedStableFunc(slices.Values(planned.Selected), byFirstStep) {
			tellSelection(p, planned, selection)
		}
		for _, w := range planned.Waiting {
			tellWaiting(p, planned, w)
		}
		for _, report := range planned.FeatureGates {
			tellGates(p, report.Export, &report.FeatureGatesStatus)
		}
		tellBlocks(p, planned)
		tellConflicts(p, &planned.Answer)
		p.gap()
		for _, crd := range planned.Fences {
			p.line("%s: lift its fence", crd)
		}
		for _, crd := range planned.Retreats {
			p.line("%s: take its conversion back", crd)
		}
		for _, location := range planned.Backups {
			p.line("Backup: %s", location)
		}
		switch {
		case planned.Pending():
			p.line(closing, text.Count(len(planned.Steps)+len(planned.Policies)+len(planned.Migrations)+len(planned.Fences)+len(planned.Retreats), "step"))
		case planned.OK():
			p.line("Nothing to do.")
		default:
			p.line("Nothing is changed.")
		}
	}
}

// tellHops tells the steps of one export, and reports whether it has any.
func tellHops(p *page, planned *cluster.Plan, export string) (moves bool) {
	from := planned.Status.Installed(export)
	for _, hop := range planned.Hops() {
		if hop[0].Export != export {
			continue
		}
		switch to := hop[0].ID; {
		case from.IsZero():
			p.line("%s: install %s", export, to)
		case from != to:
			p.line("%s: %s -> %s", export, from, to)
		case slices.ContainsFunc(hop, func(s plan.Step) bool { return s.AdoptedFrom != "" }):
			p.line("%s: adopt %s", export, to)
		default:
			p.line("%s: repair %s", export, to)
		}
		for _, step := range hop {
			tellStep(p, step, planned.Findings)
		}
		from, moves = hop[0].ID, true
	}
	return moves
}

func tellPolicies(p *page, steps []plan.PolicyStep, export string) {
	for _, s := range steps {
		if s.Export == export {
			p.line("  %-6s  %s %s", strings.ToLower(string(s.Action)), s.Kind, s.Name)
		}
	}
}

func tellWaiting(p *page, planned *cluster.Plan, w plan.Waiting) {
	p.paragraph("Once it is approved:")
	tellHops(p, &cluster.Plan{Steps: w.Steps, Findings: w.Findings, Status: planned.Status}, w.Export)
	tellPolicies(p, w.Policies, w.Export)
	p.line("%s", w.Message)
}

func tellSelection(p *page, planned *cluster.Plan, selection plan.Selection) {
	if slices.ContainsFunc(planned.Passive, func(x plan.Passive) bool { return x.Export == selection.Export }) {
		return // Its message says what is installed.
	}
	p.gap()
	if !tellHops(p, planned, selection.Export) {
		p.line("%s: %s", selection.Export, selection.AsInstalled())
	}
	tellPolicies(p, planned.Policies, selection.Export)
	for _, m := range planned.Migrations {
		if m.Export == selection.Export {
			tellMigration(p, m)
		}
	}
	for _, r := range planned.Retained {
		if r.Export == selection.Export {
			p.line("  retain  %s, from %s", r.CRD, r.ID)
		}
	}
}

func isAbout(f v1alpha1.Finding, step plan.Step) bool {
	return f.Export == step.Export && f.Version == step.Version.String() && f.Channel == string(step.Channel) && f.CRD == step.CRD
}

func tellStep(p *page, step plan.Step, findings []v1alpha1.Finding) {
	kept := ""
	if len(step.KeptVersions) > 0 {
		kept = fmt.Sprintf(" (keeps %s, not served)", strings.Join(step.KeptVersions, ", "))
	}
	if step.AdoptedFrom != "" {
		kept += ", from " + step.AdoptedFrom
	}
	p.line("  %-6s  %s%s", strings.ToLower(string(step.Action)), step.CRD, kept)
	tellChangesOfCRD(p, "    ", step.Changes, false)
	if slices.Contains(step.Fence, ".") {
		p.line("    fence     every write, since unknown fields stop being kept at the root")
	} else if len(step.Fence) > 0 {
		p.line("    fence     %s", text.List(step.Fence, 5))
	}
	tellConversion(p, step.Conversion)
	findings = slices.DeleteFunc(slices.Clone(findings), func(f v1alpha1.Finding) bool { return !isAbout(f, step) })
	if step.Checked != nil && len(findings) == 0 && step.Conversion == nil {
		p.line("    checked   %s, and none is affected", text.Count(*step.Checked, "object"))
	} else if step.Checked != nil {
		p.line("    checked   %s", text.Count(*step.Checked, "object"))
	}
	for _, f := range findings {
		tellFinding(p, "    ", f)
	}
}

// tellConversion shows one object before and after, side by side.
func tellConversion(p *page, c *plan.Conversion) {
	const maxLines, maxWidth = 40, 48
	if c == nil {
		return
	}
	p.line("    convert   %s, by %s", text.Count(c.Objects, "object"), text.Count(len(c.Rules), "rule"))
	if c.RefusesWrites {
		p.line("    refuse    every write of these objects until that ends; reads go on")
	}
	if c.Before == nil {
		return
	}
	rows := [][]string{{"before", "after"}}
	for column, object := range []map[string]any{c.Before, c.After} {
		data, _ := yaml.Marshal(object) // It came from JSON.
		lines := strings.Split(strings.TrimSpace(string(data)), "\n")
		if len(lines) > maxLines {
			lines = append(lines[:maxLines], "… (-o json has all)")
		}
		for i, line := range lines {
			if i+1 == len(rows) {
				rows = append(rows, []string{"", ""})
			}
			rows[i+1][column] = text.Clip(line, maxWidth)
		}
	}
	p.table("      ", rows)
}

func tellFinding(p *page, indent string, f v1alpha1.Finding) {
	switch {
	case f.Blocking:
		p.styled(red, indent+"blocks  ")
	case f.Accepted:
		p.styled(yellow, indent+"accepted")
	default:
		p.styled(yellow, indent+"warning ")
	}
	p.line("  %s: %s", f.Type, f.Message)
}

func tellMigration(p *page, m plan.Migration) {
	what := fmt.Sprintf("objects from %s to %s", strings.Join(m.From, ", "), m.To)
	if len(m.From) == 0 {
		what = "managedFields that name retired versions or fields"
	}
	if m.Done {
		what += fmt.Sprintf(" (%d rewritten)", m.Objects)
	}
	p.line("  migrate %s: %s", m.CRD, what)
	if m.Backup != "" {
		p.line("    backup    %s", m.Backup)
	}
	if m.Message != "" {
		p.styled(red, "    stuck   ")
		p.line("  %s", m.Message)
	}
}

// tellBlocks says why candidates were struck out.
func tellBlocks(p *page, planned *cluster.Plan) {
	heading := ""
	for _, f := range planned.Findings {
		if slices.ContainsFunc(planned.Steps, func(step plan.Step) bool { return isAbout(f, step) }) {
			continue
		}
		candidate := f.Export
		if f.Version != "" {
			candidate += fmt.Sprintf(" %s (%s)", f.Version, f.Channel)
		}
		if slices.ContainsFunc(planned.Findings, func(other v1alpha1.Finding) bool {
			return other.Blocking && other.Export == f.Export && other.Version == f.Version && other.Channel == f.Channel
		}) {
			candidate += " is blocked"
		}
		candidate += ":"
		if candidate != heading {
			heading = candidate
			p.paragraph(heading)
		}
		tellFinding(p, "  ", f)
	}
}
