// Package pattern decides questions about the sets of strings that regular
// expressions describe. A pattern is read as package regexp reads it, and
// matches anywhere in a string unless it is anchored.
//
// Each question is answered by walking the product of the patterns' automata,
// built as far as the walk needs, and is given up after a fixed budget of work.
package pattern

import (
	"math"
	"slices"
	"unicode/utf8"
)

// Strings are those that match all the patterns, and whose length in
// characters is within the limits. MaxLength is math.MaxInt64 for no limit.
type Strings struct {
	Patterns             []string
	MinLength, MaxLength int64
}

// Match reports whether it is proved that every one of the strings matches the
// pattern. If not, the counterexample is a shortest one that does not, printable
// where it can be, or nil if the budget ran out or a pattern does not compile.
func (s Strings) Match(pattern string) (all bool, counterexample *string) {
	if slices.Contains(s.Patterns, pattern) {
		return true, nil
	}
	example, decided := s.example(pattern)
	return decided && example == nil, example
}

// Avoid reports whether it is proved that none of the strings matches the pattern.
func (s Strings) Avoid(pattern string) bool {
	s.Patterns = append(slices.Clip(s.Patterns), pattern)
	example, decided := s.example()
	return decided && example == nil
}

// Lengths returns bounds on the lengths of the strings: the limits, narrowed
// by what the patterns allow.
func (s Strings) Lengths() (least, most int64) {
	least, most = s.MinLength, s.MaxLength
	if len(s.Patterns) == 0 {
		return least, most
	}
	if shortest, _ := s.example(); shortest != nil {
		least = length(*shortest)
	}
	if p, ok := newProduct(s.Patterns, nil); ok {
		most = min(most, max(least, p.longest()))
	}
	return least, most
}

// example returns a shortest of the strings that matches no unwanted pattern.
func (s Strings) example(unwanted ...string) (example *string, decided bool) {
	p, ok := newProduct(s.Patterns, unwanted)
	if !ok {
		return nil, false
	}
	if s.MinLength > s.MaxLength {
		return nil, true
	}
	// Counting up to MinLength multiplies the states, and is seldom needed.
	example, decided = p.shortest(0, s.MaxLength)
	if example != nil && length(*example) < s.MinLength {
		return p.shortest(s.MinLength, s.MaxLength)
	}
	return example, decided
}

func length(s string) int64 { return int64(utf8.RuneCountInString(s)) }

// A budget is the work left for one question, in units of about one
// instruction of a pattern visited. It bounds memory as well as time.
type budget int

const (
	maxWork   budget = 4_000_000
	stateCost        = 16 // remembering a state
	unbounded        = math.MaxInt64
)

func (b *budget) spend(n int) { *b -= budget(n) }
func (b *budget) spent() bool { return *b < 0 }
