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

// any returns some assignment, or nil if there is none.
func (s search) any(d domains) []int { return s.anyOf(s.propagate(d, nil), nil) }

// anyOf is any for domains that are propagated. Most needs are lower bounds, for which the lowest
// options are an assignment. Known, unless nil, is one of wider domains, and spares it the edges where they agree.
func (s search) anyOf(d domains, known []int) []int {
	if d == nil {
		return nil
	}
	lowest := make([]int, len(d))
	for i := range d {
		lowest[i] = d[i].lowest()
	}
	same := func(v *variable) bool { return v == nil || known != nil && known[v.index] == lowest[v.index] }
	if !slices.ContainsFunc(s.edges, func(e *edge) bool { return (!same(e.from) || !same(e.to)) && !e.holds(lowest) }) {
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
	keep := func(v *variable, options set) bool {
		if options != nil {
			d[v.index], dirty[v.index], next[v.index] = options, true, true
		}
		return options == nil || !options.empty()
	}
	for ; slices.Contains(dirty, true); dirty, next = next, dirty {
		clear(next)
		for _, e := range s.edges {
			if !dirty[e.from.index] && (e.to == nil || !dirty[e.to.index]) {
				continue
			}
			if from, to := e.revise(d); !keep(e.from, from) || !keep(e.to, to) || !s.budget.spend(len(e.links)) {
				return nil
			}
		}
		if !s.budget.spend(1 + len(s.edges)/8) {
			return nil
		}
	}
	return d
}

// revise returns the options that each end of the edge keeps. An end that loses none gets nil.
func (e *edge) revise(d domains) (from, to set) {
	// Nearly every call changes nothing. With up to 512 options, it then allocates nothing either.
	var space [2][8]uint64
	open := d[e.from.index]
	free, partners := append(set(space[0][:0]), open...), set(space[1][:0])
	var theirs set
	if e.to != nil {
		theirs = d[e.to.index]
		partners = append(partners, make(set, len(theirs))...)
	}
	kept := open
	for i := range e.links {
		l := &e.links[i]
		if !l.when.meets(open) {
			continue
		}
		if e.to == nil || !l.allowed.meets(theirs) {
			kept = kept.without(l.when)
			from = kept
		} else {
			partners.add(l.allowed)
		}
		for i := range free {
			free[i] &^= l.when[i]
		}
	}
	if e.to != nil && free.empty() && !theirs.within(partners) {
		to = theirs.and(partners)
	}
	return from, to
}

func (e *edge) holds(assignment []int) bool {
	for i := range e.links {
		if l := &e.links[i]; l.when.has(assignment[e.from.index]) && (e.to == nil || !l.allowed.has(assignment[e.to.index])) {
			return false
		}
	}
	return true
}
