package solver

import (
	"iter"
	"slices"
	"sort"

	"github.com/crdpm/crdpm/pkg/release"
)

// A Conflict says why a requirement is left out, or an export is held.
type Conflict struct {
	Export string
	// Requirement is the one left out. It is nil for a held export.
	Requirement *Requirement

	// causes cannot all hold, and none of them can be dropped from that claim.
	causes []evidence
	// wayOut resolves the conflict. It is nil where that takes a CrdExtension or a
	// release that is not there, or changes to what bears on several exports.
	wayOut *wayOut
	// wayBack is a further line, for an export that is held by a pin below its floor.
	wayBack string
}

// An evidence is a cause, with what there is to tell about it.
type evidence struct {
	cause
	// Passing spans the candidates that pass it alone. It is zero if none does.
	Passing span
	// Newest is the export's highest candidate.
	Newest release.ID
	// Nearest is what may have been meant by a resource that no release has.
	Nearest *release.Resource
	// Demands are, for requiresOther and unfitForServer, what the candidates ask that the other causes leave.
	Demands []demand
	// Missing is set for requiresOther where the owner has not added the dependency.
	Missing bool
	// Gates are, for needsGate, those that deny the resource in what the other causes leave.
	Gates []string

	// unknown is set where what the export has installed is of an unknown release.
	unknown bool
}

// A span is the lowest and the highest of some candidates, each in the standard channel if it is there.
type span struct{ First, Last release.ID }

// A demand is what some candidates need of another export, or of Kubernetes.
type demand struct {
	span
	Needs      []release.Need
	Kubernetes release.Constraint
}

// With returns the other requirements among the causes.
func (c *Conflict) With() []*Requirement {
	var others []*Requirement
	for _, cause := range c.causes {
		if r := cause.Requirement; r != nil && r != c.Requirement && !slices.Contains(others, r) {
			others = append(others, r)
		}
	}
	slices.SortFunc(others, byNamespaceAndName)
	return others
}

// Struck yields the export and the candidate of each [Export.Struck] among the causes.
func (c *Conflict) Struck() iter.Seq2[string, release.ID] {
	return func(yield func(string, release.ID) bool) {
		for _, e := range c.causes {
			if e.Kind == isStruck && !yield(e.Export, e.Candidate) {
				return
			}
		}
	}
}

// LacksExport reports whether an export that the problem does not have is among the causes.
func (c *Conflict) LacksExport() bool {
	return slices.ContainsFunc(c.causes, func(e evidence) bool { return e.Kind == noExport || e.Missing })
}

func missingExport(r *Requirement) Conflict {
	return Conflict{Export: r.Export, Requirement: r, causes: []evidence{{cause: cause{Kind: noExport, Export: r.Export}}}}
}

// An explainer finds the conflicts of one round.
type explainer struct {
	*round
	component *component
	// prices holds what it takes to make each option of a variable suit all that is admitted.
	prices map[*variable][]price
	// The rest spares each conflict a pass over all requirements.
	narrowing []int
	standings map[*variable][]clause
	changes   map[target][]change
	trials    map[string]trial
}

func newExplainer(c *component, r *round) *explainer {
	e := &explainer{
		round: r, component: c, prices: map[*variable][]price{},
		standings: map[*variable][]clause{}, changes: map[target][]change{}, trials: map[string]trial{},
	}
	for i, a := range r.admitted {
		if a.narrows {
			e.narrowing = append(e.narrowing, i)
		}
	}
	return e
}

// rivals returns those of the first n admissions that ruled something out.
func (e *explainer) rivals(n int) (rivals []admission) {
	for _, i := range e.narrowing[:sort.SearchInts(e.narrowing, n)] {
		rivals = append(rivals, e.admitted[i])
	}
	return rivals
}

// A dispute is something that could not be had: a requirement, or for an export to select at all.
type dispute struct {
	on *variable
	// left is nil for a held export.
	left  *Requirement
	needs []clause
	// earlier are the requirements that were admitted before, and ruled something out.
	earlier []admission
}

func (e *explainer) explain(left *Requirement) Conflict {
	v := e.byName[left.Export]
	return e.conflict(dispute{v, left, v.needs(left), e.rivals(e.leftOut[left])})
}

func (e *explainer) explainHold(v *variable) Conflict {
	c := e.conflict(dispute{on: v, earlier: e.rivals(e.protected)})
	c.wayBack = v.wayBack()
	return c
}

// standing returns a variable's options before any cause, and the causes that bind it.
func (d *dispute) standing(v *variable) (set, []clause) {
	if v == d.on && d.left == nil {
		return v.candidates, v.terms
	}
	return v.universe(), v.bounds()
}

// conflict finds the fewest causes that leave no assignment. It drops whole
// requirements first, so that one is blamed only where all else leaves a way,
// and looks to other exports only where the causes on this one do not suffice.
func (e *explainer) conflict(d dispute) Conflict {
	universe, bounds := d.standing(d.on)
	given := slices.Clone(e.given)
	given[d.on.index] = universe.and(d.on.allowed(bounds)).and(d.on.allowed(d.needs))
	excluding := func(rivals []admission) bool {
		open := slices.Clone(given)
		for _, a := range rivals {
			open[a.on.index] = open[a.on.index].and(a.options)
		}
		return e.any(open) == nil
	}
	rivals := filter(d.earlier, func(a admission) bool { return a.on == d.on })
	if len(rivals) < len(d.earlier) && !excluding(rivals) {
		rivals = d.earlier
	}
	rivals = minimal(rivals, excluding)

	causes := slices.Clone(d.needs)
	for _, a := range rivals {
		causes = append(causes, a.on.needs(a.Requirement)...)
	}
	impossible := func(causes []clause) bool {
		s, open := e.under(&d, causes)
		return s.any(open) == nil
	}
	if near := append(filter(causes, func(c clause) bool { return c.on == d.on }), bounds...); impossible(near) {
		causes = near
	} else {
		causes = append(causes, e.everyBound(&d)...)
	}
	causes = minimal(causes, impossible)

	conflict := Conflict{Export: d.on.export.Name, Requirement: d.left, wayOut: e.wayOut(&d, causes)}
	for i := range causes {
		conflict.causes = append(conflict.causes, e.evidence(&d, causes, i))
	}
	return conflict
}

// everyBound returns the causes that no requirement is behind.
func (e *explainer) everyBound(d *dispute) (causes []clause) {
	for _, v := range e.variables {
		_, bounds := d.standing(v)
		causes = append(causes, bounds...)
	}
	for _, edge := range e.edges {
		c := cause{Kind: requiresOther, Export: edge.from.export.Name, Dependency: edge.links[0].needs[0].Export}
		causes = append(causes, clause{cause: c, on: edge.from, edge: edge})
	}
	return causes
}

// under returns the search that only the causes restrict.
func (e *explainer) under(d *dispute, causes []clause) (search, domains) {
	s := search{variables: e.variables, budget: e.budget}
	open := make(domains, len(e.variables))
	for i, v := range e.variables {
		open[i], _ = d.standing(v)
	}
	for _, c := range causes {
		if c.edge != nil {
			s.edges = append(s.edges, c.edge)
		} else {
			open[c.on.index] = open[c.on.index].and(c.passing)
		}
	}
	return s, open
}

// minimal returns items that are impossible together, though no fewer of them
// are. It prefers the earlier.
func minimal[T any](items []T, impossible func([]T) bool) (kept []T) {
	for !impossible(kept) {
		last := sort.Search(len(items), func(i int) bool { return impossible(slices.Concat(items[:i+1], kept)) })
		if last == len(items) {
			break
		}
		items, kept = items[:last], slices.Insert(kept, 0, items[last])
	}
	return kept
}

func (e *explainer) evidence(d *dispute, causes []clause, i int) evidence {
	c, v := causes[i], causes[i].on
	evidence := evidence{cause: c.cause, Newest: v.span(v.all).Last, unknown: v.installed != nil && v.installed.IsZero()}
	if c.edge == nil {
		evidence.Passing = v.span(c.passing)
	}
	switch c.Kind {
	case needsResource:
		evidence.Nearest = v.nearest(c.Resource)
	case needsGate:
		_, open := e.under(d, slices.Delete(slices.Clone(causes), i, i+1))
		for option := range open[v.index].members() {
			evidence.Gates = distinct(append(evidence.Gates, v.gatesAgainst(c.Resource, option)...))
		}
	case requiresOther, unfitForServer:
		s, open := e.under(d, slices.Delete(slices.Clone(causes), i, i+1))
		if open = s.propagate(open, nil); open != nil {
			evidence.Demands = demands(c, open[v.index])
		}
		evidence.Missing = c.edge != nil && c.edge.to == nil
	}
	return evidence
}

// demands returns what the remaining options ask, by a cause of kind requiresOther or unfitForServer.
func demands(c clause, remaining set) (all []demand) {
	if c.edge != nil {
		for _, l := range c.edge.links {
			if l.when.meets(remaining) {
				all = append(all, demand{span: c.on.span(l.when.and(remaining)), Needs: l.needs})
			}
		}
		return all
	}
	for option := range remaining.without(c.passing).members() {
		o := c.on.options[option]
		if len(all) == 0 || all[len(all)-1].Kubernetes.String() != o.Kubernetes.String() {
			all = append(all, demand{span: span{First: o.ID}, Kubernetes: o.Kubernetes})
		}
		all[len(all)-1].Last = o.ID
	}
	return all
}

func (v *variable) span(options set) (s span) {
	for option := range options.members() {
		id := v.id(option)
		if option == stay && !options.within(options.only(stay)) {
			continue // It counts only where it is all there is.
		}
		if s.First.IsZero() {
			s.First = id
		}
		if id.Version != s.Last.Version {
			s.Last = id
		}
	}
	return s
}
