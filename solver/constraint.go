package solver

import (
	"cmp"
	"regexp"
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

// memoized returns c.Allows for a caller that goes through many versions in order.
// Releases that stand alike to every number in the constraint get one answer.
func memoized(c release.Constraint) func(release.Version) bool {
	literals := [][3]uint64{{}} // A wildcard stands for zeros.
	for _, match := range literal.FindAllStringSubmatch(c.String(), -1) {
		var numbers [3]uint64
		for i := range numbers {
			numbers[i], _ = strconv.ParseUint(match[i+1], 10, 64) // A part that is left out counts as 0.
		}
		literals = append(literals, numbers)
	}
	var (
		stances = make([]int, len(literals))
		allowed bool
	)
	return func(v release.Version) bool {
		if v.IsPrerelease() {
			return c.Allows(v)
		}
		moved, parts := false, [3]uint64{v.Major(), v.Minor(), v.Patch()}
		for i := range literals {
			if now := stance(&parts, &literals[i]); now != stances[i] {
				stances[i], moved = now, true
			}
		}
		if moved {
			allowed = c.Allows(v)
		}
		return allowed
	}
}

// stance tells in which part two versions first differ, and which way. It is never 0.
func stance(a, b *[3]uint64) int {
	for i := range a {
		if order := cmp.Compare(a[i], b[i]); order != 0 {
			return (i + 1) * order
		}
	}
	return len(a) + 1
}
