package solver_test

import (
	"cmp"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// The oracle reads the rules of selection literally, and tries every assignment.

// A cluster has what is installed of each export.
type cluster map[string]*solver.Installed

// A choice is a candidate, or nil for writing nothing, and what the export has after it.
type choice struct {
	*release.Candidate
	after *solver.Installed
}

type assignment map[string]choice

// A turn is one selection from one cluster.
type turn struct {
	server  release.Version
	exports []solver.Export
	now     cluster

	held               map[string]bool
	protected, leftOut []solver.Requirement
	answer             assignment
}

// oracle returns the turn from what is really installed, and the one that changes nothing.
func oracle(p solver.Problem) (first, last *turn) {
	now := cluster{}
	for _, x := range p.Exports {
		now[x.Name] = x.Installed
	}
	first = takeTurn(p, takeTurn(p, now).repaired())
	for last = first; ; {
		next := cluster{}
		for name, c := range last.answer {
			next[name] = c.after
		}
		if maps.EqualFunc(next, last.now, sameInstalled) {
			return first, last
		}
		last = takeTurn(p, next)
	}
}

func sameInstalled(a, b *solver.Installed) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.ID == b.ID && len(a.CRDs) == len(b.CRDs) && every(a.CRDs, func(live solver.LiveCRD) bool { return slices.Contains(b.CRDs, live) })
}

func every[T any](items []T, test func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !test(item) })
}

func takeTurn(p solver.Problem, now cluster) *turn {
	t := &turn{server: p.Kubernetes, exports: inOrder(p.Exports), now: now, held: map[string]bool{}}
	var others []solver.Requirement
	for _, r := range slices.SortedFunc(slices.Values(p.Requirements), byAge) {
		if meets(now[r.Export], r.Need) {
			t.protected = append(t.protected, r)
		} else {
			others = append(others, r)
		}
	}
	open := t.assignments(func(x *solver.Export, c choice) bool {
		return t.allows(x, c) && t.suits(x, c, t.protected) && (!x.Fixed || c.Candidate == nil)
	}, nil)
	narrow := func(keep func(assignment) bool) bool {
		if !slices.ContainsFunc(open, keep) {
			return false
		}
		open = slices.DeleteFunc(open, func(a assignment) bool { return !keep(a) })
		return true
	}
	for _, content := range []bool{true, false} {
		for _, x := range t.exports {
			if (t.asked(&x) || x.Fixed) && t.content(&x) == content {
				t.held[x.Name] = !narrow(func(a assignment) bool { return a[x.Name].Candidate != nil })
			}
		}
	}
	for _, r := range others {
		if !narrow(func(a assignment) bool { return meets(a[r.Export].after, r.Need) }) {
			t.leftOut = append(t.leftOut, r)
		}
	}
	t.answer = open[0]
	return t
}

func byAge(a, b solver.Requirement) int {
	age := func(r solver.Requirement) int64 {
		if r.Created.IsZero() {
			return 1 << 62
		}
		return r.Created.Unix()
	}
	return cmp.Or(cmp.Compare(age(a), age(b)), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// repaired returns the cluster with what is held or half written, written again.
func (t *turn) repaired() cluster {
	next := maps.Clone(t.now)
	for _, x := range t.exports {
		for _, c := range t.choices(&x) {
			if !t.isInstalled(&x, c) || x.Fixed || x.Frozen != nil || !t.held[x.Name] && !t.now[x.Name].Incomplete {
				continue
			}
			if _, struck := x.Struck[c.ID]; !struck && t.suits(&x, c, t.protected) {
				next[x.Name] = c.after
			}
		}
	}
	return next
}

func (t *turn) asked(x *solver.Export) bool {
	return t.now[x.Name] != nil || !x.Version.IsZero() || x.Policy == solver.Latest || x.Frozen != nil
}

func (t *turn) isInstalled(x *solver.Export, c choice) bool {
	return c.Candidate != nil && t.now[x.Name] != nil && c.ID == t.now[x.Name].ID
}

// content reports whether what is installed meets its own terms and the satisfied requirements.
func (t *turn) content(x *solver.Export) bool {
	return slices.ContainsFunc(t.choices(x), func(c choice) bool { return t.isInstalled(x, c) && t.allows(x, c) && t.suits(x, c, t.protected) })
}

func (t *turn) suits(x *solver.Export, c choice, requirements []solver.Requirement) bool {
	return every(requirements, func(r solver.Requirement) bool { return r.Export != x.Name || meets(c.after, r.Need) })
}

// choices come in the order of preference.
func (t *turn) choices(x *solver.Export) []choice {
	in := t.now[x.Name]
	var all []choice
	for i := range x.Candidates {
		all = append(all, choice{&x.Candidates[i], install(in, &x.Candidates[i])})
	}
	if in != nil && published(x, in.ID) == nil {
		all = append(all, choice{&release.Candidate{ID: in.ID}, in})
	}
	slices.SortFunc(all, func(a, b choice) int {
		switch {
		case a.Channel != release.Experimental && b.Channel == release.Experimental:
			return -1
		case a.Channel == release.Experimental && b.Channel != release.Experimental:
			return 1
		case x.Policy == solver.Latest, x.Policy == solver.LatestPatch && a.Version.Major() == b.Version.Major() && a.Version.Minor() == b.Version.Minor():
			return b.Version.Compare(a.Version)
		}
		return a.Version.Compare(b.Version)
	})
	return append([]choice{{nil, in}}, all...)
}

func published(x *solver.Export, id release.ID) *release.Candidate {
	for i := range x.Candidates {
		if x.Candidates[i].ID == id {
			return &x.Candidates[i]
		}
	}
	return nil
}

// assignments lists, in order, those of the kept choices in which the requires
// hold. If counts is set, only the requires that it names have to.
func (t *turn) assignments(keep func(*solver.Export, choice) bool, counts func(from, to string) bool) (all []assignment) {
	kept := make([][]choice, len(t.exports))
	for i := range t.exports {
		kept[i] = slices.DeleteFunc(t.choices(&t.exports[i]), func(c choice) bool { return !keep(&t.exports[i], c) })
	}
	a := assignment{}
	var assign func(int)
	assign = func(i int) {
		if i < len(kept) {
			for _, c := range kept[i] {
				a[t.exports[i].Name] = c
				assign(i + 1)
			}
			return
		}
		for i := range t.exports {
			x := &t.exports[i]
			for _, need := range t.binding(x, a[x.Name]) {
				if (counts == nil || counts(x.Name, need.Export)) && !meets(a[need.Export].after, need) {
					return
				}
			}
		}
		all = append(all, maps.Clone(a))
	}
	assign(0)
	return all
}

// binding returns the requires of a choice. Staying binds by those that are met now.
func (t *turn) binding(x *solver.Export, c choice) []release.Need {
	if c.Candidate != nil {
		return c.Requires
	}
	if c.after == nil || published(x, c.after.ID) == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(published(x, c.after.ID).Requires), func(need release.Need) bool { return !meets(t.now[need.Export], need) })
}

// inOrder puts dependents first. Ties and cycles go by name.
func inOrder(exports []solver.Export) (ordered []solver.Export) {
	reaches := reachability(exports)
	rest := slices.SortedFunc(slices.Values(exports), func(a, b solver.Export) int { return cmp.Compare(a.Name, b.Name) })
	for len(rest) > 0 {
		next := rest[slices.IndexFunc(rest, func(x solver.Export) bool {
			return every(rest, func(y solver.Export) bool { return !reaches(y.Name, x.Name) || reaches(x.Name, y.Name) })
		})]
		var later []solver.Export
		for _, x := range rest {
			if reaches(x.Name, next.Name) && reaches(next.Name, x.Name) {
				ordered = append(ordered, x)
			} else {
				later = append(later, x)
			}
		}
		rest = later
	}
	return ordered
}

func reachability(exports []solver.Export) func(from, to string) bool {
	reach := map[[2]string]bool{}
	for _, x := range exports {
		reach[[2]string{x.Name, x.Name}] = true
		for _, c := range x.Candidates {
			for _, need := range c.Requires {
				reach[[2]string{x.Name, need.Export}] = true
			}
		}
	}
	reaches := func(from, to string) bool { return reach[[2]string{from, to}] }
	for _, via := range exports {
		for _, from := range exports {
			for _, to := range exports {
				if reaches(from.Name, via.Name) && reaches(via.Name, to.Name) {
					reach[[2]string{from.Name, to.Name}] = true
				}
			}
		}
	}
	return reaches
}
