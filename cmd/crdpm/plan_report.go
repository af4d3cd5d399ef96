package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// A tense is the sentence for a plan's steps, into which their number is put.
type tense string

const (
	toTake   tense = "%s to take."
	took     tense = "Took %s."
	notTaken tense = "%s not taken."
	cutShort tense = "Began %s."
)

// pastTense is for a run that has ended, with an error or without.
func pastTense(err error) tense {
	if err != nil {
		return cutShort
	}
	return took
}

// tellPlan tells the verdict, then what blocks, and then what changes.
func tellPlan(t tense) func(*page, *cluster.Plan) {
	return func(p *page, planned *cluster.Plan) {
		p.verdict(verdictOn(planned, t))
		tellObstacles(p, planned)
		tellCourse(p, planned)
	}
}

func verdictOn(planned *cluster.Plan, t tense) (style, string) {
	steps := "Nothing is changed."
	if planned.Pending() {
		steps = fmt.Sprintf(string(t), text.Count(countSteps(planned), "step"))
	} else if planned.OK() && t != cutShort {
		steps = "Nothing to do."
	}
	warnings := countWarnings(standing(planned))

	var causes []string
	cause := func(names []string, one, several string) {
		if len(names) == 1 {
			causes = append(causes, names[0]+" "+one)
		} else if len(names) > 1 {
			causes = append(causes, text.List(names, 2)+" "+several)
		}
	}
	cause(distinct(planned.Held, func(h plan.Held) string { return h.Export }), "is held", "are held")
	cause(distinct(planned.Unsatisfied, func(u plan.Unsatisfied) string { return u.Requirement }), "cannot be satisfied", "cannot be satisfied")
	cause(distinct(planned.Waiting, func(w plan.Waiting) string { return w.Export }), "waits for approval", "wait for approval")
	cause(distinct(plan.Only(planned.Migrations, func(m plan.Migration) bool { return t == took && !m.Done }), func(m plan.Migration) string { return m.CRD }),
		"is not migrated", "are not migrated")
	switch struck := struckOut(planned); {
	case t == cutShort:
		return red, "Failed. " + steps + warnings
	case len(causes) > 0:
		return red, "Blocked: " + strings.Join(causes, "; ") + ". " + steps + warnings
	case len(struck) > 0:
		return yellow, "OK, with " + text.Count(len(struck), "release") + " passed over. " + steps + warnings
	case warnings != "":
		return yellow, "OK. " + steps + warnings
	}
	return green, "OK. " + steps
}

func countSteps(planned *cluster.Plan) int {
	return len(planned.Steps) + len(planned.Policies) + len(planned.Migrations) + len(planned.Fences) + len(planned.Retreats)
}

// struckOut returns the candidates that a finding blocks.
func struckOut(planned *cluster.Plan) []string {
	return distinct(plan.Only(planned.Findings, blocks), subjectOf)
}

func subjectOf(f v1alpha1.Finding) string { return f.Export + " " + candidateOf(f) }

func isAbout(f v1alpha1.Finding, step plan.Step) bool {
	return f.Export == step.Export && f.Version == step.Version.String() && f.Channel == string(step.Channel) && f.CRD == step.CRD
}

// standing returns the findings of a plan without those of the candidates that it struck out.
func standing(planned *cluster.Plan) []v1alpha1.Finding {
	struck := struckOut(planned)
	return plan.Only(planned.Findings, func(f v1alpha1.Finding) bool {
		return !f.Blocking && (!slices.Contains(struck, subjectOf(f)) || slices.ContainsFunc(planned.Steps, func(s plan.Step) bool { return isAbout(f, s) }))
	})
}

// A message is the solver's words about one export or requirement, which they name.
type message struct{ name, words string }

// conflicts returns the messages that make an answer no.
func conflicts(a *plan.Answer) (messages []message) {
	for _, held := range a.Held {
		messages = append(messages, message{held.Export, held.Message})
	}
	for _, u := range a.Unsatisfied {
		messages = append(messages, message{u.Requirement, u.Message})
	}
	return messages
}

// asides returns those that do not.
func asides(a *plan.Answer) (messages []message) {
	for _, idle := range a.Idle {
		messages = append(messages, message{idle.Export, idle.Message})
	}
	for _, passive := range a.Passive {
		messages = append(messages, message{passive.Export, passive.Message + "."})
	}
	for _, ignored := range a.Ignored {
		messages = append(messages, message{ignored.Requirement, ignored.Message})
	}
	return messages
}

// tellMessages tells those once that differ only in their name.
func tellMessages(p *page, messages []message, noun string) {
	repeats := alike(messages, func(m message) string { return strings.ReplaceAll(m.words, m.name, "") })
	for _, same := range few(p, repeats, 5, noun) {
		p.paragraph(same[0].words)
		if others := distinct(same[1:], func(m message) string { return m.name }); len(others) > 0 {
			p.line("The same goes for %s.", p.names(others, 5, noun))
		}
	}
}

// tellObstacles tells what blocks, and how to get past it.
func tellObstacles(p *page, planned *cluster.Plan) {
	tellMessages(p, conflicts(&planned.Answer), "conflict")
	for _, w := range planned.Waiting {
		p.paragraph(w.Message)
	}
	if stuck := plan.Only(planned.Migrations, func(m plan.Migration) bool { return m.Message != "" }); len(stuck) > 0 {
		p.gap()
		for _, m := range few(p, stuck, 5, "stuck migration") {
			p.item(red, "stuck", m.CRD+": "+m.Message)
		}
	}
	tellBlockers(p, planned.Findings, conflicts(&planned.Answer)...)
}

// tellCourse tells all else: the warnings, and what happens to each export.
func tellCourse(p *page, planned *cluster.Plan) {
	warnings := plan.Only(planned.Findings, func(f v1alpha1.Finding) bool { return !f.Blocking })
	if kept := standing(planned); !p.all {
		p.folded.add(len(acrossCandidates(warnings))-len(acrossCandidates(kept)), "warning")
		warnings = kept
	}
	tellWarnings(p, warnings)
	tellSelections(p, planned)
	for _, w := range planned.Waiting {
		p.paragraph("Once it is approved:")
		tellHops(p, &cluster.Plan{Steps: w.Steps, Findings: w.Findings, Status: planned.Status}, w.Export)
		tellPolicies(p, w.Policies, w.Export)
		tellWarnings(p, w.Findings)
	}
	for _, report := range planned.FeatureGates {
		tellGates(p, report.Export, &report.FeatureGatesStatus)
	}
	tellMessages(p, asides(&planned.Answer), "note")
	if len(planned.Fences)+len(planned.Retreats)+len(planned.Backups) > 0 {
		p.gap()
	}
	for _, crd := range planned.Fences {
		p.line("%s: lift its fence", crd)
	}
	for _, crd := range planned.Retreats {
		p.line("%s: take its conversion back", crd)
	}
	for _, location := range planned.Backups {
		p.line("Backup: %s", location)
	}
}
