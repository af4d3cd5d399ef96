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
	"github.com/crdpm/crdpm/pkg/diff"
)

// tellSelections has the exports in the order in which they are first written, after those that stay.
func tellSelections(p *page, planned *cluster.Plan) {
	written := distinct(planned.Steps, func(s plan.Step) string { return s.Export })
	byFirstStep := func(a, b plan.Selection) int {
		return slices.Index(written, a.Export) - slices.Index(written, b.Export)
	}
	selections := plan.Only(planned.Selected, func(s plan.Selection) bool { // The message of a passive one says what is installed.
		return !slices.ContainsFunc(planned.Passive, func(x plan.Passive) bool { return x.Export == s.Export })
	})
	for i, selection := range slices.SortedStableFunc(slices.Values(selections), byFirstStep) {
		export := selection.Export
		if slices.Contains(written, export) {
			p.gap()
			tellHops(p, planned, export)
		} else {
			if i == 0 {
				p.gap()
			}
			p.line("%s: %s", export, selection.AsInstalled())
		}
		tellPolicies(p, planned.Policies, export)
		tellMigrations(p, plan.Only(planned.Migrations, func(m plan.Migration) bool { return m.Export == export }))
		tellActions(p, plan.Only(planned.Retained, func(r plan.Retained) bool { return r.Export == export }), func(r plan.Retained) action {
			return action{"retain", r.CRD, ", from " + r.String()}
		})
	}
}

// An action is a verb, what it is done to, and the words after that.
type action struct{ verb, name, how string }

// tellActions gives one line to those that differ only in their name.
func tellActions[T any](p *page, items []T, actionOf func(T) action) {
	for _, same := range alike(items, func(item T) action { a := actionOf(item); a.name = ""; return a }) {
		a := actionOf(same[0])
		p.item(plain, strings.ToLower(a.verb), p.names(distinct(same, func(item T) string { return actionOf(item).name }), 2, "name")+a.how)
	}
}

// tellHops tells the steps of one export. A long way is told as one move.
func tellHops(p *page, planned *cluster.Plan, export string) {
	const room = 8 // for the changes of all exports, of which the scan has judged the harm
	hops := plan.Only(planned.Hops(), func(hop []plan.Step) bool { return hop[0].Export == export })
	stride := 1
	if len(hops) > 2 && !p.all {
		stride = len(hops)
		p.folded.add(stride-1, "hop")
	}
	moves := len(distinct(planned.Steps, func(s plan.Step) string { return s.Export })) * len(hops) / stride
	from := planned.Status.Installed(export)
	for some := range slices.Chunk(hops, stride) {
		steps := slices.Concat(some...)
		switch to := steps[len(steps)-1].ID; {
		case from.IsZero():
			p.line("%s: install %s", export, to)
		case stride > 1:
			p.line("%s: %s -> %s, in %d hops", export, from, to, stride)
		case from != to:
			p.line("%s: %s -> %s", export, from, to)
		case slices.ContainsFunc(steps, func(s plan.Step) bool { return s.AdoptedFrom != "" }):
			p.line("%s: adopt %s", export, to)
		default:
			p.line("%s: repair %s", export, to)
		}
		tellSteps(p, steps, planned.Findings, max(room/moves, 2))
		from = steps[len(steps)-1].ID
	}
}

func tellSteps(p *page, steps []plan.Step, findings []v1alpha1.Finding, room int) {
	tellActions(p, steps, func(s plan.Step) action {
		a := action{verb: string(s.Action), name: s.CRD}
		if len(s.KeptVersions) > 0 {
			a.how = fmt.Sprintf(" (keeps %s, not served)", strings.Join(s.KeptVersions, ", "))
		}
		if s.AdoptedFrom != "" {
			a.how += ", from " + s.AdoptedFrom
		}
		return a
	})
	var changes []diff.Change
	for _, s := range steps {
		changes = append(changes, s.Changes...)
	}
	tellChanges(p, changes, room)
	tellFences(p, plan.Only(steps, plan.Step.NeedsFence))
	for i, s := range plan.Only(steps, func(s plan.Step) bool { return s.Conversion != nil }) {
		tellConversion(p, s.CRD, s.Conversion, i == 0)
	}
	tellChecked(p, steps, findings)
}

func tellFences(p *page, steps []plan.Step) {
	if !p.all && len(steps) > 2 {
		p.folded.add(len(steps), "fence")
		p.item(plain, "fence", text.Count(len(distinct(steps, func(s plan.Step) string { return s.CRD })), "CRD")+", against writes that would be lost")
		return
	}
	tellActions(p, steps, func(s plan.Step) action {
		if slices.Contains(s.Fence, ".") {
			return action{"fence", s.CRD, ": every write, since unknown fields stop being kept at the root"}
		}
		return action{"fence", s.CRD, ": " + text.List(s.Fence, 5)}
	})
}

// tellChecked counts each object once, though every hop checks it.
func tellChecked(p *page, steps []plan.Step, findings []v1alpha1.Finding) {
	objects, result := 0, ", and none is affected"
	checked := alike(plan.Only(steps, func(s plan.Step) bool { return s.Checked != nil }), func(s plan.Step) string { return s.CRD })
	for _, same := range checked {
		objects += *same[0].Checked
	}
	if slices.ContainsFunc(steps, func(s plan.Step) bool {
		return s.Conversion != nil || slices.ContainsFunc(findings, func(f v1alpha1.Finding) bool { return isAbout(f, s) })
	}) {
		result = ""
	}
	if len(checked) > 0 {
		p.item(plain, "checked", text.Count(objects, "object")+" of "+text.Count(len(checked), "CRD")+result)
	}
}

// tellConversion shows one object before and after, side by side, if it is to be the example.
func tellConversion(p *page, crd string, c *plan.Conversion, example bool) {
	const maxWidth = 48
	p.item(plain, "convert", fmt.Sprintf("%s of %s, by %s", text.Count(c.Objects, "object"), crd, text.Count(len(c.Rules), "rule")))
	if c.RefusesWrites {
		p.item(plain, "refuse", "every write of these objects until that ends; reads go on")
	}
	if c.Before == nil {
		return
	}
	rows := [][]string{{"before", "after"}}
	for column, object := range []map[string]any{c.Before, c.After} {
		data, _ := yaml.Marshal(object) // It came from JSON.
		for i, line := range strings.Split(strings.TrimSpace(string(data)), "\n") {
			if i+1 == len(rows) {
				rows = append(rows, []string{"", ""})
			}
			rows[i+1][column] = text.Clip(line, maxWidth)
		}
	}
	most := 0
	if example {
		most = 20
	}
	p.table("            ", few(p, rows, most, "example line"))
}

func tellPolicies(p *page, steps []plan.PolicyStep, export string) {
	tellActions(p, plan.Only(steps, func(s plan.PolicyStep) bool { return s.Export == export }), func(s plan.PolicyStep) action {
		return action{verb: string(s.Action), name: s.Kind + " " + s.Name}
	})
}

func tellMigrations(p *page, migrations []plan.Migration) {
	rewritten := 0
	tellActions(p, migrations, func(m plan.Migration) action {
		if len(m.From) == 0 {
			return action{"migrate", m.CRD, ": managedFields that name retired versions or fields"}
		}
		return action{"migrate", m.CRD, fmt.Sprintf(": objects from %s to %s", strings.Join(m.From, ", "), m.To)}
	})
	for _, m := range migrations {
		if rewritten += m.Objects; m.Backup != "" {
			p.item(plain, "backup", m.Backup)
		}
	}
	if rewritten > 0 {
		p.item(plain, "rewrote", text.Count(rewritten, "object"))
	}
}
