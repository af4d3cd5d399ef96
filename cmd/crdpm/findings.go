package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// A finding is told once, however many candidates have it. Its words are those for the first, which the solver preferred.
type finding struct {
	v1alpha1.Finding
	candidates []string
}

// anyRelease matches a release in a message, with its channel if it has one.
var anyRelease = regexp.MustCompile(`v\d+\.\d+\.\d+(-[\w.-]*\w)?( \((standard|experimental)\))?`)

func candidateOf(f v1alpha1.Finding) string {
	if f.Version == "" {
		return ""
	}
	return fmt.Sprintf("%s (%s)", f.Version, f.Channel)
}

func acrossCandidates(findings []v1alpha1.Finding) (merged []finding) {
	for _, same := range alike(findings, func(f v1alpha1.Finding) string {
		return fmt.Sprint([]string{f.Export, f.CRD, f.Path, labelOf(f), string(f.Type), anyRelease.ReplaceAllString(f.Message, "")})
	}) {
		merged = append(merged, finding{same[0], distinct(same, candidateOf)})
	}
	return merged
}

// gist is what a finding says, but for its CRD and its objects.
func (f finding) gist() string {
	message := f.Message
	for _, own := range []string{f.CRD, text.Count(f.Count, "object"), ": " + text.ListOf(f.Objects, f.Count) + "."} {
		message = strings.ReplaceAll(message, own, "")
	}
	return labelOf(f.Finding) + string(f.Type) + message
}

// particulars are what the gist leaves out: the objects, and what there is to paste for this CRD.
func (f finding) particulars() string {
	var parts []string
	if len(f.Objects) > 0 {
		parts = append(parts, text.Count(f.Count, "object")+": "+text.ListOf(f.Objects, f.Count))
	}
	parts = append(parts, plan.Only(quoted.FindAllString(f.Message, -1), func(q string) bool { return strings.Contains(q, f.CRD) })...)
	return strings.Join(parts, "; ")
}

func labelOf(f v1alpha1.Finding) string {
	switch {
	case f.Blocking:
		return "blocks"
	case f.Accepted:
		return "accepted"
	}
	return "warning"
}

func blocks(f v1alpha1.Finding) bool { return f.Blocking }

// advice matches a finding's message, and in it the last sentences, which say what to do.
var advice = regexp.MustCompile(`(?s)^(.*\.) ((?:To go on|Edit them), .*)$`)

// withoutAdviceOf leaves out the finding's advice if a conflict has given all that there is to paste in it.
func (f finding) withoutAdviceOf(conflict message) finding {
	parts := advice.FindStringSubmatch(f.Message)
	if parts == nil {
		return f
	}
	pastes := quoted.FindAllString(parts[2], -1)
	if len(pastes) > 0 && !slices.ContainsFunc(pastes, func(paste string) bool {
		// A conflict has the entries of all its findings in one list.
		return !strings.Contains(conflict.words, strings.TrimSuffix(strings.TrimPrefix(paste, "`accept: ["), "]`"))
	}) {
		f.Message = parts[1]
	}
	return f
}

// tellBlockers tells the findings that block, below the conflicts that they cause.
func tellBlockers(p *page, findings []v1alpha1.Finding, told ...message) {
	blockers := acrossCandidates(plan.Only(findings, blocks))
	for i := range blockers {
		for _, conflict := range told {
			blockers[i] = blockers[i].withoutAdviceOf(conflict)
		}
	}
	tellFindings(p, blockers, red, p.room(8), "blocking finding")
}

// tellWarnings tells those that do not. What is not known, what is left to do by hand, and what is given up come first.
func tellWarnings(p *page, findings []v1alpha1.Finding) {
	rank := func(f v1alpha1.Finding) int {
		return slices.Index([]bool{f.Type == v1alpha1.FindingNotAsked || f.Type == v1alpha1.FindingNotTried, f.Type == v1alpha1.FindingAdopted, f.Accepted, true}, true)
	}
	warnings := plan.Only(findings, func(f v1alpha1.Finding) bool { return !f.Blocking })
	slices.SortStableFunc(warnings, func(a, b v1alpha1.Finding) int { return rank(a) - rank(b) })
	tellFindings(p, acrossCandidates(warnings), yellow, p.room(6), "warning")
}

// countWarnings returns a sentence after a space, or nothing.
func countWarnings(findings []v1alpha1.Finding) string {
	var counts tally
	for _, f := range findings {
		if f.Accepted {
			counts.add(1, "accepted finding")
		} else if !f.Blocking {
			counts.add(1, "warning")
		}
	}
	if len(counts.nouns) == 0 {
		return ""
	}
	return " " + counts.String() + "."
}

func tellFindings(p *page, findings []finding, s style, room int, noun string) {
	about := func(f finding) string { return fmt.Sprint(f.Export, f.candidates) }
	repeats := alike(findings, func(f finding) string { return about(f) + f.gist() })
	if !p.all && len(repeats) > room {
		repeats = varied(repeats, func(same []finding) string { return same[0].Export + " " + string(same[0].Type) })
	} else {
		room = len(repeats)
	}
	for _, section := range alike(repeats[:room], func(same []finding) string { return about(same[0]) }) {
		p.gap()
		tellSubject(p, section[0][0])
		for _, same := range section {
			p.item(s, labelOf(same[0].Finding), fmt.Sprintf("%s: %s", same[0].Type, same[0].Message))
			tellOtherCRDs(p, same[1:], noun)
		}
	}
	if rest := slices.Concat(repeats[room:]...); len(rest) > 0 {
		p.folded.add(len(rest), noun)
		types := distinct(rest, func(f finding) string { return string(f.Type) })
		p.item(s, labelOf(rest[0].Finding), text.Count(len(rest), "other finding")+": "+enumerate(types))
	}
}

// tellSubject names the export and the candidates of a finding, if it has any.
func tellSubject(p *page, f finding) {
	if f.Export == "" {
		return
	}
	subject := strings.TrimSpace(f.Export + " " + p.names(f.candidates, 3, "release"))
	switch {
	case !f.Blocking:
		p.line("%s:", subject)
	case len(f.candidates) > 1:
		p.line("%s are blocked, each like the first:", subject)
	default:
		p.line("%s is blocked:", subject)
	}
}

func tellOtherCRDs(p *page, others []finding, noun string) {
	sets := alike(others, finding.particulars)
	shown := sets
	if !p.all {
		shown = sets[:min(len(sets), p.room(3))]
	}
	for _, same := range shown {
		crds := cmp.Or(p.names(distinct(same, func(f finding) string { return f.CRD }), 3, noun), "others")
		p.detail(strings.TrimSuffix("the same for "+crds+" ("+same[0].particulars()+")", " ()"))
	}
	if rest := len(slices.Concat(sets[len(shown):]...)); rest > 0 {
		p.folded.add(rest, noun)
		p.detail("the same for " + text.Count(rest, "other CRD"))
	}
}
