package solver

import (
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
)

// Hinge tells whether the answer to a problem depends on releases that cannot
// be read, whose versions are given by export. It returns one that would be
// selected if it were all that anybody could wish for, or nil. It fails only where the search takes too many steps.
func Hinge(problem Problem, unread map[string][]release.Version) (*Selection, error) {
	problem.Exports = slices.Clone(problem.Exports)
	for i := range problem.Exports {
		x := &problem.Exports[i]
		x.unread, x.Candidates = unread[x.Name], slices.Clone(x.Candidates)
		for _, version := range x.unread {
			for _, channel := range release.Channels() {
				x.Candidates = append(x.Candidates, release.Candidate{ID: release.ID{Version: version, Channel: channel}})
			}
		}
	}
	all, _ := split(&problem)
	for _, c := range all {
		hops := c.solve().hops
		if *c.budget < 0 {
			return nil, errBudget
		}
		if i := slices.IndexFunc(hops, func(s Selection) bool { return slices.Contains(unread[s.Export], s.Version) }); i >= 0 {
			return &hops[i], nil
		}
	}
	return nil, nil
}

// hopeful returns the unread options in which a resource may fit, given the other options in which it does.
func (v *variable) hopeful(r *release.Resource, fits set) set {
	if !v.export.Steady || r.Optional || v.unread.empty() {
		return v.unread
	}
	read, hopeful := v.all.without(v.unread).with(stay, false).with(v.lost, false), slices.Clone(v.unread)
	for _, channel := range []set{v.all.without(v.experimental), v.experimental} {
		fitting, lacking := read.and(channel).and(fits), read.and(channel).without(fits)
		for option := range v.unread.and(channel).members() {
			if fitting.empty() {
				hopeful.put(option, !v.hasLaterPatch(option, read))
				continue
			}
			// It may fit unless one that does not lies between it and the nearest that does.
			above := rangeOf(option, len(v.options))
			switch {
			case fitting.within(above):
				hopeful.put(option, lacking.and(above).within(rangeOf(fitting.lowest(), len(v.options))))
			case !fitting.meets(above):
				hopeful.put(option, lacking.without(above).highest() < fitting.highest())
			}
		}
	}
	return hopeful
}

// hasLaterPatch reports whether some options have a higher release of an option's minor, which is no pre-release.
func (v *variable) hasLaterPatch(option int, among set) bool {
	later := among.and(rangeOf(option, len(v.options))).without(v.prereleases).lowest()
	if later < 0 {
		return false
	}
	a, b := v.options[option].Version, v.options[later].Version
	return a.Major() == b.Major() && a.Minor() == b.Minor()
}
