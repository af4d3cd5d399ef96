package solver

import (
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
)

// A Conflict says why a requirement is left out, or an export is held.
type Conflict struct {
	Export string
	// Requirement is the one left out. It is nil for a held export.
	Requirement *Requirement
	// Causes cannot all hold, and none of them can be dropped from that claim.
	Causes []Evidence
	// WayOut resolves the conflict and leaves no other requirement worse off.
	// It is nil where no candidate exists that the cluster could move to.
	WayOut *WayOut
}

// Evidence is a Cause and the candidates that pass it alone.
type Evidence struct {
	Cause
	// First and Last are the lowest and highest of them, and zero if none passes.
	First, Last release.ID
	// Newest is the highest candidate of all.
	Newest release.ID
}

// With returns the other requirements among the causes.
func (c *Conflict) With() []*Requirement {
	var others []*Requirement
	for _, cause := range c.Causes {
		if r := cause.Requirement; r != nil && r != c.Requirement && !slices.Contains(others, r) {
			others = append(others, r)
		}
	}
	slices.SortFunc(others, byNamespaceAndName)
	return others
}

func missingExport(r *Requirement) Conflict {
	return Conflict{Export: r.Export, Requirement: r, Causes: []Evidence{{Cause: Cause{Kind: NoExport}}}}
}

func (r *round) explainHold() Conflict {
	return r.conflict(nil, nil)
}

func (r *round) explain(left *Requirement) Conflict {
	needs := needsOf(left)
	if !r.held() || len(passing(r.outcomes, needs)) == 0 {
		return r.conflict(left, needs)
	}
	held := Cause{Kind: Held}
	if r.installed != nil {
		held.Candidate = r.installed.ID
	}
	return Conflict{Export: r.export.Name, Requirement: left, Causes: []Evidence{{Cause: held}}, WayOut: r.wayOut(left)}
}

// conflict finds the fewest causes that rule out every candidate. It drops
// whole requirements first, so that one is blamed only where the export's own
// terms leave a way; and it drops the newest first, as those yield to the older.
func (r *round) conflict(left *Requirement, needs []Cause) Conflict {
	open := passing(r.outcomes, slices.Concat(needs, r.terms))
	rivals := minimal(r.admitted, func(rivals []*Requirement) bool { return len(passing(open, needsOfAll(rivals))) == 0 })
	causes := minimal(slices.Concat(needs, needsOfAll(rivals), r.terms), func(causes []Cause) bool {
		return len(passing(r.outcomes, causes)) == 0
	})

	conflict := Conflict{Export: r.export.Name, Requirement: left, WayOut: r.wayOut(left)}
	for _, cause := range causes {
		evidence := Evidence{Cause: cause}
		evidence.First, evidence.Last = span(passing(r.outcomes, []Cause{cause}))
		_, evidence.Newest = span(r.outcomes)
		conflict.Causes = append(conflict.Causes, evidence)
	}
	return conflict
}

// minimal drops from the end of items whatever the claim holds without.
func minimal[T any](items []T, claim func([]T) bool) []T {
	for i := range slices.Backward(items) {
		if without := slices.Concat(items[:i], items[i+1:]); claim(without) {
			items = without
		}
	}
	return items
}

// span returns the lowest and the highest version, each in the standard
// channel if it is there: outcomes list that channel first.
func span(outcomes []*outcome) (first, last release.ID) {
	for _, o := range outcomes {
		if first.IsZero() || o.Version.Compare(first.Version) < 0 {
			first = o.ID
		}
		if o.Version.Compare(last.Version) > 0 {
			last = o.ID
		}
	}
	return first, last
}
