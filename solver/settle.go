package solver

import (
	"cmp"
	"slices"
)

// settling reprices the offers to a held export by how much of its spec.version they give up.
// Among other versions, the nearest to what was asked for comes first, and of two as near the lower.
func (v *variable) settling(offers []offer) []offer {
	fails := func(kind causeKind, option int) bool {
		return slices.ContainsFunc(v.terms, func(c clause) bool { return c.Kind == kind && !c.passing.has(option) })
	}
	// Another channel of a release that is struck out has not been examined, and most likely has the same fault.
	suspect := func(option int) bool {
		return fails(specChannel, option) &&
			slices.ContainsFunc(v.terms, func(c clause) bool { return c.Kind == isStruck && c.Candidate.Version == v.id(option).Version })
	}
	asked := slices.Collect(v.within(v.export.Version).with(stay, false).members())
	if len(asked) > 0 && !slices.ContainsFunc(asked, func(option int) bool { return !fails(belowFloor, option) }) {
		return offers // No upgrade was asked for.
	}
	for i := range offers {
		switch o := &offers[i]; {
		case fails(isRetracted, o.option) || fails(uninvited, o.option) && fails(specVersion, o.option) || suspect(o.option):
			o.price += priceOfLastResort
		case !fails(specVersion, o.option):
		case v.installed != nil && v.id(o.option).Version == v.installed.Version:
			o.price, o.stays = o.price+priceOfNoUpgrade, true
		default:
			o.price += priceOfAnotherVersion
		}
	}
	distance := func(o offer) int {
		switch {
		case len(asked) == 0 || !fails(specVersion, o.option):
			return 0
		case o.option < asked[0]:
			return 2*(asked[0]-o.option) - 1
		default:
			return 2 * max(o.option-asked[len(asked)-1], 1)
		}
	}
	slices.SortStableFunc(offers, func(a, b offer) int { return cmp.Compare(distance(a), distance(b)) })
	return offers
}
