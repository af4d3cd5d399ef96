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
