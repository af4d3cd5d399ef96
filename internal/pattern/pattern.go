// Package pattern decides questions about sets of strings that regular
// expressions describe.
package pattern

import "slices"

// Strings are those that match all the patterns and have such a length.
type Strings struct {
	Patterns             []string
	MinLength, MaxLength int64
}

// Match reports whether every one of the strings is proved to match the pattern.
func (s Strings) Match(pattern string) (all bool, counterexample *string) {
	return slices.Contains(s.Patterns, pattern), nil
}

// Avoid reports whether none of the strings is proved to match the pattern.
func (s Strings) Avoid(pattern string) bool { return s.MinLength > s.MaxLength }

// Lengths returns bounds on the length of the strings.
func (s Strings) Lengths() (min, max int64) { return s.MinLength, s.MaxLength }
