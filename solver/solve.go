package solver

import (
	"cmp"
	"slices"
	"sync/atomic"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/pkg/release"
)

// Solve selects a candidate for each export. A requirement that cannot be met
// is left out and explained; it never blocks the others. It fails only where the search takes too many steps.
func Solve(problem Problem) (*Result, error) {
	all, orphans := split(&problem)
	// Components share nothing but the budget. Whether they exceed it together does not depend on their order.
	var spent atomic.Int64
	parts, err := parallel.Compute(all, func(c *component) (found Result, _ error) {
		if spent.Load() <= maxSteps {
			c.solve().addTo(&found)
		}
		if spent.Add(maxSteps-int64(*c.budget)) > maxSteps {
			return found, errBudget
		}
		return found, nil
	})
	if err != nil {
		return nil, err
	}
	result := &Result{}
	for _, p := range parts {
		result.Selected = append(result.Selected, p.Selected...)
		result.Hops = append(result.Hops, p.Hops...)
		result.Idle = append(result.Idle, p.Idle...)
		result.Held = append(result.Held, p.Held...)
		result.Unsatisfied = append(result.Unsatisfied, p.Unsatisfied...)
	}
	for _, r := range orphans {
		result.Unsatisfied = append(result.Unsatisfied, missingExport(r))
	}
	slices.SortFunc(result.Selected, func(a, b Selection) int { return cmp.Compare(a.Export, b.Export) })
	slices.SortFunc(result.Held, func(a, b Conflict) int { return cmp.Compare(a.Export, b.Export) })
	slices.SortFunc(result.Unsatisfied, func(a, b Conflict) int { return byNamespaceAndName(a.Requirement, b.Requirement) })
	slices.Sort(result.Idle)
	return result, nil
}

// A component is a problem whose exports hang together.
type component struct {
	members []member
	// requirements come oldest first.
	requirements []*Requirement
	// judged has, for those of them that are known, the options that meet them.
	judged []set
	server release.Version
	budget *budget
}

// split also returns the requirements whose export the owner has not added.
func split(problem *Problem) (all []*component, orphans []*Requirement) {
	of := map[string]*component{}
	for _, members := range components(problem.Exports) {
		all = append(all, &component{members: members, server: problem.Kubernetes, budget: new(budget(maxSteps))})
		for _, m := range members {
			of[m.export.Name] = all[len(all)-1]
		}
	}
	for i := range problem.Requirements {
		if r := &problem.Requirements[i]; of[r.Export] != nil {
			of[r.Export].requirements = append(of[r.Export].requirements, r)
		} else {
			orphans = append(orphans, r)
		}
	}
	for _, c := range all {
		slices.SortFunc(c.requirements, oldestFirst)
	}
	return all, orphans
}

// A solution is the rounds that lead a component to its end state.
type solution struct {
	*component
	// first starts from what is really installed, and last finds nothing to change.
	first, last *round
	// decisive holds, for each export, the round that last moved it.
	decisive []*round
	state    []*Installed
	// written holds the last of each export's hops.
	written []*release.Candidate
	hops    []Selection
}

// solve runs rounds until nothing changes: since CRDs are retained, installing
// one selection can make a further requirement possible. That ends, because
// floors only rise, but for one move down to a pin.
func (c *component) solve() *solution {
	n := len(c.members)
	s := &solution{component: c, decisive: make([]*round, n), state: make([]*Installed, n), written: make([]*release.Candidate, n)}
	for i, m := range c.members {
		s.state[i] = m.export.Installed
	}
	s.first = newRound(c, s.state)
	// What was begun is finished first, and what is held is still repaired.
	s.advance(s.first, func(v *variable) *release.Candidate {
		if v.held || v.installed != nil && v.installed.Incomplete {
			return s.first.repairable(v)
		}
		return nil
	})
	if len(s.hops) > 0 {
		s.first = newRound(c, s.state)
	}

	for s.last = s.first; ; s.last = newRound(c, s.state) {
		assignment := s.last.first(s.last.open)
		if assignment == nil { // The budget is spent.
			return s
		}
		before := len(s.hops)
		s.advance(s.last, func(v *variable) *release.Candidate {
			if option := assignment[v.index]; option != v.lost {
				return v.options[option]
			}
			return nil
		})
		if len(s.hops) == before {
			return s
		}
	}
}

// advance installs what pick gives for each variable, dependencies first.
func (s *solution) advance(r *round, pick func(*variable) *release.Candidate) {
	for i, v := range slices.Backward(r.variables) {
		if c := pick(v); c != nil && c != s.written[i] {
			after := v.export.After(s.state[i], c)
			if v.held {
				after.Denied = s.state[i].Denied // A repair leaves the gates as they are.
			}
			s.state[i], s.written[i], s.decisive[i] = after, c, r
			s.hops = append(s.hops, Selection{v.export.Name, c})
		}
	}
}

func (s *solution) addTo(result *Result) {
	result.Hops = append(result.Hops, s.hops...)
	// Conflicts are told against what is really installed, not against a floor that only the plan would set.
	first, last := newExplainer(s.component, s.first), newExplainer(s.component, s.last)
	for i, v := range s.last.variables {
		switch {
		case v.installed != nil:
			result.Selected = append(result.Selected, Selection{v.export.Name, v.options[v.current]})
		case !v.held:
			result.Idle = append(result.Idle, v.export.Name)
		}
		if v.held && !v.export.Fixed && s.first.variables[i].held {
			result.Held = append(result.Held, first.explainHold(s.first.variables[i]))
		} else if v.held && !v.export.Fixed {
			result.Held = append(result.Held, last.explainHold(v))
		}
	}
	for requirement := range s.last.leftOut {
		if _, atFirst := s.first.leftOut[requirement]; atFirst {
			result.Unsatisfied = append(result.Unsatisfied, first.explain(requirement))
		} else {
			result.Unsatisfied = append(result.Unsatisfied, last.explain(requirement))
		}
	}
}

func oldestFirst(a, b *Requirement) int {
	if a.Created.IsZero() != b.Created.IsZero() {
		return b.Created.Compare(a.Created)
	}
	if order := a.Created.Compare(b.Created); order != 0 {
		return order
	}
	return byNamespaceAndName(a, b)
}

func byNamespaceAndName(a, b *Requirement) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
