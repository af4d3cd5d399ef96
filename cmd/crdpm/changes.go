package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/registry"
)

var severityStyles = map[diff.Severity]style{diff.Breaking: red, diff.Risky: yellow, diff.Safe: green}

// A spot is one field of one CRD, or none, with the change to each of its versions.
type spot []diff.Change

// A place is the spots that differ only in their CRD.
type place []spot

// A repeat is one change, with every place at which it is made.
type repeat struct {
	diff.Change
	places []place
}

func spotsOf(changes []diff.Change) (spots []spot) {
	for _, same := range alike(changes, func(c diff.Change) diff.Change { c.Version = ""; return c }) {
		spots = append(spots, same)
	}
	return spots
}

func (s spot) crd() string { return s[0].CRD }

func (s spot) versions() string {
	return strings.Join(distinct(s, func(c diff.Change) string { return c.Version }), ", ")
}

// repeatsOf returns the worst first.
func repeatsOf(changes []diff.Change) (repeats []repeat) {
	for _, spots := range alike(spotsOf(changes), func(s spot) string { return string(s[0].Severity) + s[0].Message + s[0].Allowed }) {
		r := repeat{Change: spots[0][0]}
		for _, same := range alike(spots, func(s spot) string { return s.versions() + " " + s[0].Path }) {
			r.places = append(r.places, same)
		}
		repeats = append(repeats, r)
	}
	slices.SortStableFunc(repeats, func(a, b repeat) int {
		return cmp.Or(a.Severity.Compare(b.Severity), a.rank()-b.rank(), len(b.places)-len(a.places))
	})
	return repeats
}

// rank orders the changes of one severity: what goes, what alters data, what is proved, and the rest. What is allowed comes last.
func (r repeat) rank() int {
	goes := slices.Contains([]diff.Type{diff.CRDRemoved, diff.VersionRemoved, diff.VersionUnserved, diff.FieldRemoved, diff.FieldMoved}, r.Type)
	ranks := []bool{goes, r.Type.AltersData(), !r.Unproved, true}
	if r.Allowed != "" {
		return len(ranks)
	}
	return slices.Index(ranks, true)
}

// countChanges counts what the versions of a CRD share as one change.
func countChanges(changes []diff.Change) string {
	count := func(s diff.Severity) int { return len(spotsOf(diff.Only(s, changes))) }
	crds := distinct(changes, func(c diff.Change) string { return c.CRD })
	return fmt.Sprintf("%d breaking, %d risky, %d safe, in %s", count(diff.Breaking), count(diff.Risky), count(diff.Safe), text.Count(len(crds), "CRD"))
}

// tellChanges tells each change once, above its places. Unless the page takes all, it counts the
// safe ones, and fits the others into so many lines: first by naming fewer places, then fewer changes.
func tellChanges(p *page, changes []diff.Change, room int) {
	repeats := repeatsOf(plan.Only(changes, func(c diff.Change) bool { return p.all || c.Severity != diff.Safe }))
	if p.all {
		for _, r := range repeats {
			tellRepeat(p, r, len(r.places), spot.crd)
		}
		return
	}
	shown := min(len(repeats), room/2)
	if shown < len(repeats) {
		repeats = varied(repeats, func(r repeat) string { return fmt.Sprint(r.Severity, r.Type, r.Allowed != "") })
		slices.SortStableFunc(repeats, func(a, b repeat) int { return a.Severity.Compare(b.Severity) })
		for i := range shown {
			repeats[i].Message = clipQuotes(repeats[i].Message)
		}
	}
	spare, name := room-2*shown, shortNamesIn(changes)
	for _, r := range repeats[:shown] {
		more := len(r.places) - 1
		if more > spare {
			more = min(spare, 2)
		}
		spare -= more
		tellRepeat(p, r, 1+more, name)
	}
	for _, rest := range alike(repeats[shown:], func(r repeat) diff.Severity { return r.Severity }) {
		noun := "change"
		if slices.ContainsFunc(repeats[:shown], func(r repeat) bool { return r.Severity == rest[0].Severity }) {
			noun = "other change"
		}
		tellRest(p, rest, noun)
	}
	tellSafe(p, spotsOf(diff.Only(diff.Safe, changes)))
}

// quoted matches what a message has between backticks.
var quoted = regexp.MustCompile("`[^`]*`")

func clipQuotes(message string) string {
	return quoted.ReplaceAllStringFunc(message, func(q string) string { return "`" + text.Clip(strings.Trim(q, "`"), 40) + "`" })
}

// shortNamesIn names a CRD by its plural, unless another of these has the same.
func shortNamesIn(changes []diff.Change) func(spot) string {
	plural := func(crd string) string { plural, _, _ := strings.Cut(crd, "."); return plural }
	sharing := map[string]int{}
	for _, crd := range distinct(changes, func(c diff.Change) string { return c.CRD }) {
		sharing[plural(crd)]++
	}
	return func(s spot) string {
		if sharing[plural(s.crd())] > 1 {
			return s.crd()
		}
		return plural(s.crd())
	}
}

// tellRepeat names so many places, and counts the others.
func tellRepeat(p *page, r repeat, named int, name func(spot) string) {
	noun := string(r.Severity) + " change"
	if r.Allowed != "" {
		p.item(yellow, "allowed", r.Message+" ("+r.Allowed+")")
	} else {
		p.item(severityStyles[r.Severity], string(r.Severity), r.Message)
	}
	for i, at := range r.places[:named] {
		where := p.names(distinct(at, name), 4, noun)
		if versions := at[0].versions(); versions != "" {
			where += " (" + versions + ")"
		}
		where = strings.TrimSpace(where + " " + at[0][0].Path)
		if rest := len(slices.Concat(r.places[named:]...)); i == named-1 && rest > 0 {
			p.folded.add(rest, noun)
			where += ", and " + text.Count(rest, "other place")
		}
		p.detail(where)
	}
}

// tellRest counts changes of one severity by their type.
func tellRest(p *page, repeats []repeat, noun string) {
	var spots []spot
	for _, r := range repeats {
		spots = append(spots, slices.Concat(r.places...)...)
	}
	byType := alike(spots, func(s spot) diff.Type { return s[0].Type })
	slices.SortStableFunc(byType, func(a, b []spot) int { return len(b) - len(a) })
	var counts []string
	for _, same := range byType {
		counts = append(counts, fmt.Sprint(len(same), " ", same[0][0].Type))
	}
	severity := repeats[0].Severity
	p.folded.add(len(spots), string(severity)+" change")
	p.item(severityStyles[severity], string(severity), text.Count(len(spots), noun)+": "+enumerate(counts))
}

func tellSafe(p *page, spots []spot) {
	if len(spots) == 0 {
		return
	}
	var added tally
	for _, s := range spots {
		if noun, ok := additions[s[0].Type]; ok {
			added.add(1, noun)
		}
	}
	p.folded.add(len(spots), "safe change")
	p.item(green, string(diff.Safe), strings.TrimSuffix(text.Count(len(spots), "change")+", with "+added.String(), ", with "))
}

var additions = map[diff.Type]string{diff.CRDAdded: "new CRD", diff.FieldAdded: "new field"}

// tellBreaks lists every break, since whoever publishes has to judge each.
func tellBreaks(p *page, breaks []registry.Break) {
	p.all = true
	for _, b := range breaks {
		p.paragraph(fmt.Sprintf("Breaking from %s to %s in the %s channel:", b.From, b.To, b.Channel))
		tellChanges(p, b.Changes, 0)
	}
}
