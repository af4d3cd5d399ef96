package solver

import (
	"maps"
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
)

// A round is one selection for one component, from one installed state.
type round struct {
	search
	byName map[string]*variable

	// given are the options that the terms leave, and open those that the admitted requirements do too.
	given, open domains
	// judged has the options that meet each of the component's requirements.
	judged []set
	// admitted are the requirements that the selection meets. The first protected
	// of them are met already, and are never left out.
	admitted  []admission
	protected int
	// leftOut has, for each of the others, how many were admitted before its turn.
	leftOut map[*Requirement]int
}

type admission struct {
	*Requirement
	on      *variable
	options set
	// narrows is unset where earlier requirements had ruled out all that this one does.
	narrows bool
}

// newRound admits the component's requirements, which come oldest first.
func newRound(c *component, installed []*Installed) *round {
	r := &round{search: search{budget: c.budget}, byName: map[string]*variable{}, leftOut: map[*Requirement]int{}}
	for i, m := range c.members {
		v := newVariable(m.export, m.catalog, installed[i])
		v.index = i
		v.setTerms(c.server)
		r.variables = append(r.variables, v)
		r.byName[m.export.Name] = v
		r.given = append(r.given, v.allowed(v.terms))
	}
	for _, v := range r.variables {
		for _, name := range slices.Sorted(maps.Keys(v.requires)) {
			r.edges = append(r.edges, newEdge(v, r.byName[name], v.requires[name]))
		}
	}

	r.open = slices.Clone(r.given)
	others := make([]admission, 0, len(c.requirements))
	r.admitted = make([]admission, 0, len(c.requirements))
	r.judged = make([]set, len(c.requirements))
	copy(r.judged, c.judged)
	for i, requirement := range c.requirements {
		v := r.byName[requirement.Export]
		if r.judged[i] == nil {
			r.judged[i] = v.meeting(&requirement.Need)
		}
		if a := (admission{Requirement: requirement, on: v, options: r.judged[i]}); a.options.has(stay) {
			r.admit(a)
		} else {
			others = append(others, a)
		}
	}
	r.protected = len(r.admitted)

	r.admitInTurn(others, r.hold())
	return r
}

// admitInTurn admits each requirement with which an assignment remains, starting from one that there is.
func (r *round) admitInTurn(requirements []admission, witness []int) {
	// It stays propagated, so that each requirement costs only as much as it rules out.
	possible := r.propagate(r.open, nil)
	for _, a := range requirements {
		next, found := possible, witness
		switch i := a.on.index; {
		case possible == nil || witness == nil || !possible[i].meets(a.options):
			found = nil
		case !possible[i].within(a.options):
			if next = r.propagate(possible.narrowed(a.on, a.options), a.on); next == nil || !a.options.has(witness[i]) {
				found = r.anyOf(next, witness)
			}
		}
		if found == nil {
			r.leftOut[a.Requirement] = len(r.admitted)
			continue
		}
		possible, witness = next, found
		r.admit(a)
	}
}

// allowed returns the options that pass all causes.
func (v *variable) allowed(causes []clause) set {
	options := v.all
	for _, c := range causes {
		options = options.and(c.passing)
	}
	return options
}

func (r *round) admit(a admission) {
	open := &r.open[a.on.index]
	a.narrows = !open.within(a.options)
	*open = open.and(a.options)
	r.admitted = append(r.admitted, a)
}

// newEdge also binds an export that stays, by those of its needs that are met now.
func newEdge(from, to *variable, groups []requiring) *edge {
	e := &edge{from: from, to: to}
	for _, g := range groups {
		e.link(g.candidates, g.needs)
		if to == nil || !g.candidates.has(from.current) {
			continue
		}
		switch met := filter(g.needs, func(need release.Need) bool { return to.meeting(&need).has(stay) }); {
		case len(met) == len(g.needs):
			last := &e.links[len(e.links)-1]
			last.when = last.when.with(stay, to != from)
		case len(met) > 0:
			e.link(from.all.only(stay), met)
		}
	}
	return e
}

func (e *edge) link(when set, needs []release.Need) {
	l := link{when: when, needs: needs}
	if e.to != nil {
		l.allowed = e.to.all
		for i := range needs {
			l.allowed = l.allowed.and(e.to.meeting(&needs[i]))
		}
	}
	if e.to == e.from {
		// Each option is its own partner, so those that do not meet their need have none.
		l.when, l.allowed = l.when.without(l.allowed), make(set, len(l.when))
	}
	e.links = append(e.links, l)
}

// hold decides which exports have to stay, and returns an assignment. All
// staying is one. From there, each export that is asked for is made to select, if
// an assignment remains: first those whose terms hold already, then dependents first.
func (r *round) hold() (witness []int) {
	var asked []*variable
	selecting := slices.Clone(r.open)
	for _, v := range r.variables {
		if v.export.Fixed {
			v.held, r.open[v.index] = true, v.all.only(stay)
			selecting[v.index] = r.open[v.index]
		} else if v.asked() {
			asked = append(asked, v)
			selecting[v.index] = selecting[v.index].with(stay, false)
		}
	}
	if witness = r.any(selecting); witness != nil {
		r.open = selecting
	} else {
		content := func(v *variable) bool { return v.current != stay && r.open[v.index].has(v.current) }
		for _, v := range slices.Concat(filter(asked, content), filter(asked, func(v *variable) bool { return !content(v) })) {
			if v.held = r.any(r.open.narrowed(v, selecting[v.index])) == nil; v.held {
				r.open[v.index] = v.all.only(stay)
			} else {
				r.open[v.index] = selecting[v.index]
			}
		}
		witness = r.any(r.open)
	}
	for _, v := range r.variables {
		r.given[v.index] = v.universe().and(v.allowed(v.bounds()))
	}
	return witness
}

// universe is the options of a variable before any cause.
func (v *variable) universe() set {
	if v.held || !v.asked() {
		return v.all
	}
	return v.candidates
}

// bounds are the causes that bind a variable whatever is required.
func (v *variable) bounds() []clause {
	if !v.held {
		return v.terms
	}
	held := cause{Kind: isHeld, Export: v.export.Name, Candidate: v.id(stay)}
	if v.export.Fixed {
		held.Obstacle = Obstacle{Reason: leftAlone, Remedy: "have a release of " + v.export.Name + " installed that meets this"}
	}
	return []clause{{cause: held, on: v, passing: v.all.only(stay)}}
}

// repairable returns what is installed, if writing it again is possible and breaks nobody.
func (r *round) repairable(v *variable) *release.Candidate {
	if v.current == stay || v.current == v.lost || v.export.Fixed || v.export.Frozen != nil {
		return nil
	}
	_, struck := v.export.Struck[v.installed.ID]
	if struck || slices.ContainsFunc(r.admitted[:r.protected], func(a admission) bool { return a.on == v && !a.options.has(v.current) }) {
		return nil
	}
	return v.options[v.current]
}

func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
