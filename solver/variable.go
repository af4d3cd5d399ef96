package solver

import (
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
)

// A variable is an export as one round sees it: its options, judged by the
// cluster as it would be after each.
type variable struct {
	*catalog
	export    *Export
	installed *Installed
	// current is the option that is installed, or stay.
	current int

	// index is its place in the round's order.
	index int
	// terms are the causes that hold whatever is required.
	terms []cause
	// held is set where it has to stay.
	held bool
}

func newVariable(export *Export, c *catalog, installed *Installed) *variable {
	v := &variable{catalog: c, export: export, installed: installed}
	if installed != nil {
		v.current = c.indexOf(installed.ID)
	}
	return v
}

// asked reports whether the export must have a release even if nobody needs one.
func (v *variable) asked() bool {
	return v.installed != nil || !v.export.Version.IsZero() || v.export.Policy == Latest || v.export.Frozen != nil
}

// id returns the candidate that an option leaves installed, which is zero if none.
func (v *variable) id(option int) release.ID {
	if option == stay {
		option = v.current
	}
	if option == stay {
		return release.ID{}
	}
	return v.options[option].ID
}

// meeting returns the options after which a need is met.
func (v *variable) meeting(need *release.Need) set {
	options := v.passing(need, part{kind: NeedsExport})
	for p := range partsOf(need) {
		options = options.and(v.passing(need, p))
	}
	return options
}

// passing returns the options after which one part of a need is met.
func (v *variable) passing(need *release.Need, p part) set {
	options := v.all
	switch p.kind {
	case NeedsResource:
		return v.fitting(p.resource, need.MinVersion)
	case NeedsVersion:
		options = v.from(func(version release.Version) bool { return version.Reaches(need.MinVersion) })
	case NeedsConstraint:
		options = v.within(need.Constraint)
	case NeedsChannel:
		options = v.experimental
	}
	return options.with(stay, v.current != stay && options.has(v.current))
}

// fitting returns the options after which a resource fits, or may be absent and is.
// A CRD that an option does not ship is retained, and is as old as the release that wrote it.
func (v *variable) fitting(r *release.Resource, minimum release.Version) set {
	none := make(set, len(v.all))
	served, several, fits := none, none, none
	count := func(serving, fitting set) {
		several, served, fits = several.or(served.and(serving)), served.or(serving), fits.or(fitting)
	}
	shipments := v.shipments(r.Kind)
	for _, s := range shipments {
		if r.Names(s.first) {
			count(s.serves, s.fitting(r))
		}
	}
	if v.installed != nil {
		for _, live := range v.installed.CRDs {
			if !r.Names(live.CRD) || !serves(live.CRD) {
				continue
			}
			retaining := v.all
			if i := slices.IndexFunc(shipments, func(s *shipment) bool { return s.first.Name == live.Name }); i >= 0 {
				retaining = retaining.without(shipments[i].ships)
			}
			if r.Fits(live.CRD) && (r.Optional || live.From.Reaches(minimum)) {
				count(retaining, retaining)
			} else {
				count(retaining, none)
			}
		}
	}
	if fits = fits.without(several); r.Optional {
		fits = fits.or(v.all.without(served))
	}
	return fits.with(stay, v.installed != nil && fits.has(stay))
}
