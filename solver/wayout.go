package solver

import (
	"cmp"
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
)

// maxWaysTried bounds the ways out of one conflict that are checked by solving again.
const maxWaysTried = 8

// wayOut tries the options of each export in the conflict, the cheapest first.
func (e *explainer) wayOut(d *dispute, causes []clause) *wayOut {
	if slices.ContainsFunc(causes, func(c clause) bool { return c.edge != nil && c.edge.to == nil }) {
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
		if v == d.on && d.left == nil {
			offers = append(offers, v.settling(e.offers(d, v))...)
		} else {
			offers = append(offers, e.offers(d, v)...)
		}
	}

	// The cheapest nearly always does, so they are not sorted.
	for tried := 0; len(offers) > 0; {
		o := slices.MinFunc(offers, func(a, b offer) int { return cmp.Compare(a.price, b.price) })
		offers = slices.DeleteFunc(offers, func(other offer) bool { return other == o })
		if tried >= maxWaysTried && o.concernsOthers && !o.stays {
			continue
		}
		way := e.realize(d, o)
		// What was admitted goes with the target. So a requirement that bends to it
		// alone is admitted in its turn; any other change can let in an older rival.
		if !o.concernsOthers && e.any(e.around(d, o.on).narrowed(o.on, o.on.all.only(o.option))) != nil {
			return way
		}
		tried++
		if o.concernsOthers && e.resolves(d, way) {
			return way
		}
	}
	return nil
}

// A target is an option of a variable.
type target struct {
	on     *variable
	option int
}

// An offer is an option, and what it takes to make everyone agree on it.
type offer struct {
	target
	price price
	// concernsOthers is unset where only the requirement that is left out has to change.
	concernsOthers bool
	// stays is set where the owner asked for another version, and would keep the installed one.
	stays bool
}

// around returns what is open once the dispute is settled, with v free to take any candidate.
func (e *explainer) around(d *dispute, v *variable) domains {
	open := slices.Clone(e.open)
	open[d.on.index] = open[d.on.index].and(d.on.allowed(d.needs))
	if d.on.held && !d.on.export.Fixed {
		open[d.on.index] = d.on.allowed(slices.Concat(d.needs, e.standingOn(d.on))).with(stay, false)
	}
	// A requirement can always make do with what a held export has.
	open[v.index] = v.all.with(stay, v.held && v == d.on && d.left != nil)
	if v.export.Fixed {
		open[v.index] = v.all.only(stay)
	}
	return open
}

// standingOn returns the terms of a variable, and the needs that are admitted on it.
func (e *explainer) standingOn(v *variable) []clause {
	if causes, known := e.standings[v]; known {
		return causes
	}
	causes := slices.Clone(v.terms)
	for _, a := range e.admitted {
		if a.on == v {
			causes = append(causes, v.needs(a.Requirement)...)
		}
	}
	e.standings[v] = causes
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
		if i := slices.IndexFunc(d.needs, func(c clause) bool { return c.Kind == needsVersion }); i >= 0 {
			lowersMinimum = v.all.without(d.needs[i].passing)
		}
	}
	// Among equals the policy's order stands, but a minimum is lowered as little as possible.
	lowering := slices.Collect(lowersMinimum.members())
	slices.Reverse(lowering)
	slices.SortFunc(lowering, func(a, b int) int {
		return cmp.Or(cmp.Compare(v.rank[cmp.Or(b, v.current)], v.rank[cmp.Or(a, v.current)]), cmp.Compare(a, b))
	})
	order := append(filter(v.preferred, func(option int) bool { return !lowersMinimum.has(option) }), lowering...)
	offers = make([]offer, 0, len(order))
	for _, option := range order {
		others := e.prices[v][option]
		if total := others + own[option]; open[v.index].has(option) && (option != stay || v.installed != nil) && 0 < total &&
			total < priceOfTheImpossible {
			offers = append(offers, offer{target: target{v, option}, price: total, concernsOthers: others > 0 || v.held && option != stay})
		}
	}
	return offers
}

// realize spells out the changes of an offer.
func (e *explainer) realize(d *dispute, o offer) *wayOut {
	v := o.on
	way := &wayOut{Export: v.export.Name, Target: v.id(o.option)}
	if o.stays {
		way.GivesUp = "upgrade"
		if v.export.RollsBack(v.installed.Version) {
			way.GivesUp = "rollback"
		}
	}
	if o.concernsOthers {
		if _, known := e.changes[o.target]; !known {
			e.changes[o.target] = v.changesFor(o.option, e.standingOn(v))
		}
		way.Changes = slices.Clone(e.changes[o.target])
	}
	if v == d.on {
		way.Changes = append(way.Changes, v.changesFor(o.option, d.needs)...)
	}
	return way
}

// changesFor relaxes each cause that an option fails.
func (v *variable) changesFor(option int, causes []clause) (changes []change) {
	for i := range causes {
		c := &causes[i]
		if c.passing.has(option) {
			continue
		}
		change := change{cause: c.cause}
		if c.Kind == needsGate {
			change.Gates = v.gatesAgainst(c.Resource, option)
		}
		if c.Kind == unfitForServer {
			change.Server = serverFor(c.Candidate.Version, v.options[option].Kubernetes)
		}
		if a, _ := v.relax(c, v.alternatives(c), option, 0); a != nil {
			serving := a.passing.and(v.shipping(a.Resource)).without(v.prereleases.with(option, false))
			change.Instead, change.Since = a.Resource, v.span(serving).First.Version
			if a.price > priceOfNeed {
				change.Instead = v.withFittingFields(*a.Resource, c, option)
			}
		}
		changes = append(changes, change)
	}
	return changes
}

// shipping returns the candidates that have a resource themselves, where others would only retain it.
func (v *variable) shipping(r *release.Resource) set {
	options := make(set, len(v.all))
	for _, s := range v.shipments(r.Kind) {
		if r.Names(s.first) {
			options.add(s.ships)
		}
	}
	return options
}

// withFittingFields gives a resource back as many of a cause's fields as an option has.
func (v *variable) withFittingFields(r release.Resource, c *clause, option int) *release.Resource {
	for _, path := range c.Resource.Fields {
		more := r
		more.Fields = append(slices.Clone(r.Fields), path)
		if v.usable(&more, c.Requirement.MinVersion).has(option) {
			r = more
		}
	}
	return &r
}
