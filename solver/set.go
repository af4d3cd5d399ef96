package solver

import (
	"iter"
	"math/bits"
	"slices"
)

// A set holds some of an export's options, by their index. The sets of one
// export have one length. A set is never modified once it is shared.
type set []uint64

func newSet(options int) set { return make(set, (options+63)/64) }

// rangeOf returns the indexes from first up to options.
func rangeOf(first, options int) set {
	s := newSet(options)
	for i := range s {
		s[i] = ^uint64(0)
		s[i] &^= 1<<min(max(first-64*i, 0), 64) - 1
		s[i] &= 1<<min(options-64*i, 64) - 1
	}
	return s
}

func (s set) has(i int) bool { return s[i/64]&(1<<(i%64)) != 0 }

func (s set) put(i int, member bool) {
	s[i/64] &^= 1 << (i % 64)
	if member {
		s[i/64] |= 1 << (i % 64)
	}
}

// add, like put, is for a set that is still being built.
func (s set) add(t set) {
	for i := range s {
		s[i] |= t[i]
	}
}

func (s set) with(i int, member bool) set {
	if s.has(i) != member {
		s = slices.Clone(s)
		s.put(i, member)
	}
	return s
}

func (s set) only(i int) set { return make(set, len(s)).with(i, true) }

// and returns s itself where t takes nothing from it.
func (s set) and(t set) set {
	if s.within(t) {
		return s
	}
	return s.combine(t, func(a, b uint64) uint64 { return a & b })
}

func (s set) or(t set) set { return s.combine(t, func(a, b uint64) uint64 { return a | b }) }

func (s set) without(t set) set { return s.combine(t, func(a, b uint64) uint64 { return a &^ b }) }

func (s set) combine(t set, op func(a, b uint64) uint64) set {
	result := make(set, len(s))
	for i := range s {
		result[i] = op(s[i], t[i])
	}
	return result
}

func (s set) within(t set) bool {
	for i := range s {
		if s[i]&^t[i] != 0 {
			return false
		}
	}
	return true
}

func (s set) meets(t set) bool {
	for i := range s {
		if s[i]&t[i] != 0 {
			return true
		}
	}
	return false
}

func (s set) empty() bool { return !s.meets(s) }

// members come in ascending order.
func (s set) members() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(64*i + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

// lowest is -1 for the empty set.
func (s set) lowest() int {
	for i := range s.members() {
		return i
	}
	return -1
}

// highest is -1 for the empty set.
func (s set) highest() int {
	for i, word := range slices.Backward(s) {
		if word != 0 {
			return 64*i + bits.Len64(word) - 1
		}
	}
	return -1
}
