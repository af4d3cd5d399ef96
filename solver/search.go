package solver

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
)

// maxSteps is how many steps one call may spend on exports that require each
// other. A step weighs one need of some candidates against another export.
const maxSteps = 50_000_000

// errBudget means that the search was given up. There may or may not be a selection.
var errBudget = errors.New("the exports require each other in ways that take too long to search: narrow some spec.version")

// A budget is the steps that are left. Once it is spent, every search fails,
// and whatever is concluded from that is thrown away.
type budget int

func (b *budget) spend(steps int) bool {
	*b -= budget(steps)
	return *b >= 0
}

// An edge is what the options of one export need of another.
type edge struct {
	// to is nil for an export that the owner has not added.
	from, to *variable
	links    []link
}

// A link says that the options when, of one export, go only with the options allowed of another.
type link struct {
	when, allowed set
	needs         []release.Need
}

// domains holds, for each variable, the options that are still open.
type domains []set

func (d domains) narrowed(v *variable, options set) domains {
	d = slices.Clone(d)
	d[v.index] = d[v.index].and(options)
	return d
}

// A search looks for assignments: one option for each variable, such that every edge holds.
type search struct {
	variables []*variable
	edges     []*edge
	budget    *budget
}

// first returns the first assignment in the order of preference, or nil if there is none.
func (s search) first(d domains) []int {
	if d = s.propagate(d, nil); d == nil {
		return nil
	}
	return s.extend(d, 0, map[string]bool{})
}

// any returns some assignment, or nil if there is none. Most needs are lower
// bounds, for which the lowest options are one.
func (s search) any(d domains) []int {
	if d = s.propagate(d, nil); d == nil {
		return nil
	}
	lowest := make([]int, len(d))
	for i := range d {
		lowest[i] = d[i].lowest()
	}
	if !slices.ContainsFunc(s.edges, func(e *edge) bool { return !e.holds(lowest) }) {
		return lowest
	}
	return s.extend(d, 0, map[string]bool{})
}

// extend assigns the variables from depth on. What the earlier ones demand is
// all in the domains of these, so equal domains make an equal dead end.
func (s search) extend(d domains, depth int, deadEnds map[string]bool) []int {
	if depth == len(d) {
		assignment := make([]int, len(d))
		for i := range d {
			assignment[i] = d[i].lowest()
		}
		return assignment
	}
	if len(deadEnds) > 0 && deadEnds[d[depth:].key(depth)] {
		return nil
	}
	v := s.variables[depth]
	for _, option := range v.preferred {
		if !d[depth].has(option) {
			continue
		}
		if next := s.propagate(d.narrowed(v, d[depth].only(option)), v); next != nil {
			if assignment := s.extend(next, depth+1, deadEnds); assignment != nil {
				return assignment
			}
		}
	}
	if s.budget.spend(8 * len(d)) { // This bounds their memory too.
		deadEnds[d[depth:].key(depth)] = true
	}
	return nil
}

func (d domains) key(depth int) string {
	key := binary.AppendUvarint(nil, uint64(depth))
	for _, options := range d {
		for _, word := range options {
			key = binary.AppendUvarint(key, word)
		}
	}
	return string(key)
}

// propagate removes each option that some edge leaves without a partner,
// starting from the variable that changed, or from all. It returns nil if a variable is left with none.
func (s search) propagate(d domains, changed *variable) domains {
	if slices.ContainsFunc(d, set.empty) {
		return nil
	}
	if len(s.edges) == 0 {
		return d
	}
	d = slices.Clone(d)
	dirty, next := make([]bool, len(d)), make([]bool, len(d))
	for i := range dirty {
		dirty[i] = changed == nil || i == changed.index
	}
	for ; slices.Contains(dirty, true); dirty, next = next, dirty {
		clear(next)
		for _, e := range s.edges {
			if !dirty[e.from.index] && (e.to == nil || !dirty[e.to.index]) {
				continue
			}
			for v, options := range e.revise(d) {
				if options.empty() {
					return nil
				}
				d[v.index], dirty[v.index], next[v.index] = options, true, true
			}
			if !s.budget.spend(len(e.links)) {
				return nil
			}
		}
		if !s.budget.spend(1 + len(s.edges)/8) {
			return nil
		}
	}
	return d
}

// revise yields each end of the edge that loses options, with those that it keeps.
func (e *edge) revise(d domains) func(yield func(*variable, set) bool) {
	return func(yield func(*variable, set) bool) {
		from := d[e.from.index]
		kept, free := from, slices.Clone(from)
		var partners set
		if e.to != nil {
			partners = make(set, len(d[e.to.index]))
		}
		for _, l := range e.links {
			if !l.when.meets(from) {
				continue
			}
			if e.to == nil || !l.allowed.meets(d[e.to.index]) {
				kept = kept.without(l.when)
			} else {
				partners.add(l.allowed)
			}
			for i := range free {
				free[i] &^= l.when[i]
			}
		}
		if !from.within(kept) && !yield(e.from, kept) {
			return
		}
		if e.to != nil && free.empty() && !d[e.to.index].within(partners) {
			yield(e.to, d[e.to.index].and(partners))
		}
	}
}

func (e *edge) holds(assignment []int) bool {
	return !slices.ContainsFunc(e.links, func(l link) bool {
		return l.when.has(assignment[e.from.index]) && (e.to == nil || !l.allowed.has(assignment[e.to.index]))
	})
}
