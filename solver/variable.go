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
	current    int
	liveByKind map[string][]liveCRD

	// index is its place in the round's order.
	index int
	// terms are the causes that hold whatever is required.
	terms []clause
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
	options := v.passing(need, part{kind: needsExport})
	for p := range v.partsOf(need) {
		options = options.and(v.passing(need, p))
	}
	return options
}

// passing returns the options after which one part of a need is met.
func (v *variable) passing(need *release.Need, p part) set {
	options := v.all
	switch p.kind {
	case needsResource:
		return v.fitting(p.resource, need.MinVersion)
	case needsGate:
		return v.undenied(p.resource)
	case needsVersion:
		options = v.from(func(version release.Version) bool { return version.Reaches(need.MinVersion) })
	case needsConstraint:
		options = v.within(need.Constraint)
	case needsChannel:
		options = v.experimental
	}
	return options.with(stay, v.current != stay && options.has(v.current))
}

// fitting returns the options after which a resource fits, or may be absent and is.
// A CRD that an option does not ship is retained, and is as old as the release that wrote it.
func (v *variable) fitting(r *release.Resource, minimum release.Version) set {
	n := len(v.all)
	words := make(set, 3*n)
	served, several, fits := words[:n], words[n:2*n], words[2*n:]
	count := func(serving set) {
		for i := range serving {
			several[i] |= served[i] & serving[i]
		}
		served.add(serving)
	}
	for _, s := range v.shipments(r.Kind) {
		if r.Names(s.first) {
			count(s.serves)
			fits.add(s.fitting(r))
		}
	}
	for _, live := range v.live(r.Kind) {
		if !r.Names(live.CRD) {
			continue
		}
		count(live.retaining)
		switch {
		case !r.Fits(live.CRD):
		case r.Optional || live.From.Reaches(minimum):
			fits.add(live.retaining)
		case live.From.Reaches(v.installed.Version):
			// Where the whole export is too old, its version is the cause, and not this CRD.
			fits.put(stay, true)
			fits.put(v.current, fits.has(v.current) || live.retaining.has(v.current))
		}
	}
	for i := range fits {
		fits[i] &^= several[i]
		if r.Optional {
			fits[i] |= v.all[i] &^ served[i]
		}
	}
	fits.add(v.hopeful(r, fits))
	fits.put(stay, v.installed != nil && fits.has(stay))
	return fits
}

// A liveCRD is one that is served now, and the options that would leave it as it is.
type liveCRD struct {
	*LiveCRD
	retaining set
}

func (v *variable) live(kind string) []liveCRD {
	if v.installed == nil || v.liveByKind != nil {
		return v.liveByKind[kind]
	}
	v.liveByKind = map[string][]liveCRD{}
	for i, crd := range v.installed.CRDs {
		if len(crd.Served()) == 0 {
			continue
		}
		retaining, shipments := v.all, v.shipments(crd.Kind)
		if j := slices.IndexFunc(shipments, func(s *shipment) bool { return s.first.Name == crd.Name }); j >= 0 {
			retaining = retaining.without(shipments[j].ships)
		}
		v.liveByKind[crd.Kind] = append(v.liveByKind[crd.Kind], liveCRD{&v.installed.CRDs[i], retaining})
	}
	return v.liveByKind[kind]
}
