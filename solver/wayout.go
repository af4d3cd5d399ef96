package solver

import (
	"cmp"
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
)

// maxWaysTried bounds the ways out of one conflict that are checked by solving again.
const maxWaysTried = 8

// wayOut tries the options of each export in the conflict, the cheapest first.
func (e *explainer) wayOut(d *dispute, causes []cause) *WayOut {
	if slices.ContainsFunc(causes, func(c cause) bool { return c.edge != nil && c.edge.to == nil }) {
		return nil
	}
	involved := []*variable{d.on}
	for _, c := range causes {
		if !slices.Contains(involved, c.on) {
			involved = append(involved, c.on)
		}
	}
	var offers []offer
	for _, v := range involved {
		offers = append(offers, e.offers(d, v)...)
	}
	slices.SortStableFunc(offers, func(a, b offer) int { return cmp.Compare(a.price, b.price) })

	tried := 0
	for _, o := range offers {
		if tried >= maxWaysTried && o.concernsOthers {
			continue
		}
		way := e.realize(d, o)
		// What was admitted goes with the target. So a requirement that bends to it
		// alone is admitted in its turn; any other change can let in an older rival.
		if !o.concernsOthers && e.any(e.around(d, o.on).narrowed(o.on, o.on.all.only(o.option))) != nil {
			return way
		}
		if tried++; o.concernsOthers && e.resolves(d, way) {
			return way
		}
	}
	return nil
}

// An offer is an option, and what it takes to make everyone agree on it.
type offer struct {
	on     *variable
	option int
	price  price
	// concernsOthers is unset where only the requirement that is left out has to change.
	concernsOthers bool
}

// around returns what is open once the dispute is settled, with v free to take any candidate.
func (e *explainer) around(d *dispute, v *variable) domains {
	open := slices.Clone(e.open)
	if open[d.on.index] = open[d.on.index].and(d.on.allowed(d.needs)); d.on.held && !d.on.export.Fixed {
		open[d.on.index] = d.on.allowed(slices.Concat(d.needs, e.standingOn(d.on))).with(stay, false)
	}
	if open[v.index] = v.all.with(stay, false); v.export.Fixed {
		open[v.index] = v.all.only(stay)
	}
	return open
}

// standingOn returns the terms of a variable, and the needs that are admitted on it.
func (e *explainer) standingOn(v *variable) []cause {
	causes := slices.Clone(v.terms)
	for _, a := range e.admitted {
		if a.on == v {
			causes = append(causes, v.needs(a.Requirement)...)
		}
	}
	return causes
}

func (e *explainer) offers(d *dispute, v *variable) (offers []offer) {
	open := e.propagate(e.around(d, v), nil)
	if open == nil || v.export.Fixed && v != d.on {
		return nil
	}
	if e.prices[v] == nil {
		e.prices[v] = v.pricesOf(e.standingOn(v), priceOfAnother)
	}
	own := make([]price, len(v.options))
	lowersMinimum := make(set, len(v.all))
	if v == d.on {
		own = v.pricesOf(d.needs, 0)
		if i := slices.IndexFunc(d.needs, func(c cause) bool { return c.Kind == NeedsVersion }); i >= 0 {
			lowersMinimum = v.all.without(d.needs[i].passing)
		}
	}
	// Among equals the policy's order stands, but a minimum is lowered as little as possible.
	lowering := slices.Collect(lowersMinimum.members())
	slices.SortStableFunc(lowering, func(a, b int) int { return v.id(b).Version.Compare(v.id(a).Version) })
	order := append(filter(v.preferred, func(option int) bool { return !lowersMinimum.has(option) }), lowering...)
	for _, option := range order {
		others := e.prices[v][option]
		if total := others + own[option]; open[v.index].has(option) && !v.id(option).IsZero() && 0 < total && total < priceOfTheImpossible {
			offers = append(offers, offer{v, option, total, others > 0 || v.held && !v.export.Fixed})
		}
	}
	return offers
}

// realize spells out the changes of an offer.
func (e *explainer) realize(d *dispute, o offer) *WayOut {
	v := o.on
	way := &WayOut{Export: v.export.Name, Target: v.id(o.option)}
	var causes []cause
	if o.concernsOthers {
		causes = e.standingOn(v)
	}
	if v == d.on {
		causes = append(causes, d.needs...)
	}
	for _, c := range filter(causes, func(c cause) bool { return !c.passing.has(o.option) }) {
		change := Change{Cause: c.Cause}
		if c.Kind == Kubernetes {
			change.Server = serverFor(c.Candidate.Version, v.options[o.option].Kubernetes)
		}
		if a, _ := v.relax(c, v.alternatives(c), o.option, 0); a != nil {
			change.Instead, change.Since = a.Resource, v.span(a.passing.without(v.prereleases.with(o.option, false))).First.Version
			if a.price > priceOfNeed {
				change.Instead = v.withFittingFields(*a.Resource, c, o.option)
			}
		}
		way.Changes = append(way.Changes, change)
	}
	return way
}

// withFittingFields gives a resource back as many of a cause's fields as an option has.
func (v *variable) withFittingFields(r release.Resource, c cause, option int) *release.Resource {
	for _, path := range c.Resource.Fields {
		more := r
		if more.Fields = append(slices.Clone(r.Fields), path); v.fitting(&more, c.Requirement.MinVersion).has(option) {
			r = more
		}
	}
	return &r
}

// resolves checks a way out by solving with it, from the same installed state.
func (e *explainer) resolves(d *dispute, way *WayOut) bool {
	problem := Problem{Kubernetes: e.component.server}
	var installed []*Installed
	for _, v := range e.variables {
		problem.Exports, installed = append(problem.Exports, *v.export), append(installed, v.installed)
	}
	for _, r := range e.component.requirements {
		problem.Requirements = append(problem.Requirements, *r)
	}
	problem = way.Apply(problem)

	changed := &component{server: problem.Kubernetes, budget: e.budget}
	for i, v := range e.variables {
		changed.members = append(changed.members, member{&problem.Exports[i], v.catalog})
	}
	for i := range problem.Requirements {
		changed.requirements = append(changed.requirements, &problem.Requirements[i])
	}
	r := newRound(changed, installed)
	if d.left == nil {
		return !r.variables[d.on.index].held
	}
	_, stillOut := r.leftOut[changed.requirements[slices.Index(e.component.requirements, d.left)]]
	return !stillOut
}
