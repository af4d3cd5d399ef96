package solver

import (
	"cmp"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
)

// Solve selects a candidate for each export. A requirement that cannot be met
// is left out and explained; it never blocks the others.
func Solve(problem Problem) *Result {
	requirements := map[string][]*Requirement{}
	for i := range problem.Requirements {
		r := &problem.Requirements[i]
		requirements[r.Export] = append(requirements[r.Export], r)
	}

	result := &Result{}
	byName := func(a, b Export) int { return cmp.Compare(a.Name, b.Name) }
	for _, export := range slices.SortedFunc(slices.Values(problem.Exports), byName) {
		result.add(&export, slices.SortedFunc(slices.Values(requirements[export.Name]), oldestFirst))
		delete(requirements, export.Name)
	}
	for orphans := range maps.Values(requirements) {
		for _, r := range orphans {
			result.Unsatisfied = append(result.Unsatisfied, missingExport(r))
		}
	}
	slices.SortFunc(result.Unsatisfied, func(a, b Conflict) int { return byNamespaceAndName(a.Requirement, b.Requirement) })
	return result
}

// add solves one export. Since CRDs are retained, installing one selection can
// make a further requirement possible, so it solves again on its own result
// until nothing changes. That ends, because the floor only rises.
func (result *Result) add(export *Export, requirements []*Requirement) {
	first := newRound(export, export.Installed, requirements)
	state := export.Installed
	var hops []release.Candidate
	hop := func(o *outcome) {
		state = o.Installed
		if o.candidate != nil {
			hops = append(hops, *o.candidate)
		}
	}

	if current := first.repairable(); current != nil && (state.Incomplete || first.held()) {
		hop(current)
		first = newRound(export, state, requirements)
	}
	if first.held() {
		result.Held = append(result.Held, first.explainHold())
	}
	for r := first; r.selects(); r = newRound(export, state, requirements) {
		best := r.remaining[0]
		if len(hops) > 0 && hops[len(hops)-1].ID == best.ID {
			break
		}
		if hop(best); best.candidate == nil {
			break
		}
	}

	for _, r := range requirements {
		if !state.Meets(r) {
			// Told against what is really installed, not against a floor that only the plan would set.
			result.Unsatisfied = append(result.Unsatisfied, first.explain(r))
		}
	}
	switch {
	case len(hops) > 0:
		result.Selected = append(result.Selected, Selection{export.Name, hops[len(hops)-1], hops})
	case state != nil:
		result.Selected = append(result.Selected, Selection{export.Name, release.Candidate{ID: state.ID, Digest: state.Digest}, nil})
	case !first.held():
		result.Idle = append(result.Idle, export.Name)
	}
}

func oldestFirst(a, b *Requirement) int {
	if a.Created.IsZero() != b.Created.IsZero() {
		return b.Created.Compare(a.Created)
	}
	return cmp.Or(a.Created.Compare(b.Created), byNamespaceAndName(a, b))
}

func byNamespaceAndName(a, b *Requirement) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
