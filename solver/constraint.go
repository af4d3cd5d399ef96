package solver

import (
	"cmp"
	"regexp"
	"slices"
	"sort"
	"strconv"

	"github.com/crdpm/crdpm/pkg/release"
)

// pin returns the constraint that allows only v.
func pin(v release.Version) release.Constraint {
	c, _ := release.ParseConstraint(v.String()) // A version is a constraint.
	return c
}

// widened returns a constraint that allows v too.
func widened(c release.Constraint, v release.Version) release.Constraint {
	if wider, err := release.ParseConstraint(c.String() + " || " + v.String()); err == nil {
		return wider
	}
	return pin(v) // It would be too long.
}

var literal = regexp.MustCompile(`(\d+)(?:\.(\d+)(?:\.(\d+))?)?`)

// alikeUnder returns a test of whether two releases stand alike to every number
// in a constraint, so that it has one answer for both and for all between them.
func alikeUnder(c release.Constraint) func(a, b release.Version) bool {
	literals := [][3]uint64{{}} // A wildcard stands for zeros.
	for _, match := range literal.FindAllStringSubmatch(c.String(), -1) {
		var numbers [3]uint64
		for i := range numbers {
			numbers[i], _ = strconv.ParseUint(match[i+1], 10, 64) // A part that is left out counts as 0.
		}
		literals = append(literals, numbers)
	}
	return func(a, b release.Version) bool {
		return !slices.ContainsFunc(literals, func(numbers [3]uint64) bool { return stance(a, numbers) != stance(b, numbers) })
	}
}

// stance tells in which part a version first differs from three numbers, and which way.
func stance(v release.Version, numbers [3]uint64) int {
	for i, part := range [3]uint64{v.Major(), v.Minor(), v.Patch()} {
		if order := cmp.Compare(part, numbers[i]); order != 0 {
			return (i + 1) * order
		}
	}
	return 0
}

// within returns the candidates that a constraint allows. It asks that once for each run of releases that stand alike.
func (c *catalog) within(constraint release.Constraint) set {
	if constraint.IsZero() {
		return c.candidates
	}
	if known := c.constraints[constraint.String()]; known != nil {
		return known
	}
	options, alike := newSet(len(c.options)), alikeUnder(constraint)
	for first := stay + 1; first < len(c.options); {
		v, rest := c.options[first].Version, c.options[first:]
		end := first + sort.Search(len(rest), func(i int) bool { return !alike(v, rest[i].Version) })
		if constraint.Allows(v.Core()) {
			for option := first; option < end; option++ {
				options.put(option, true)
			}
		}
		first = end
	}
	for option := range c.suffixed.members() {
		options.put(option, constraint.Allows(c.options[option].Version))
	}
	if c.lost != stay && c.options[c.lost].IsZero() {
		options.put(c.lost, false)
	}
	c.constraints[constraint.String()] = options
	return options
}
