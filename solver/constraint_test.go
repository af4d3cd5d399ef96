package solver_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/crdpm/crdpm/internal/test/seeded"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

func TestWithinIsAllows(t *testing.T) {
	var candidates []release.Candidate
	for n := range 4 * 4 * 4 * 4 {
		v := must(release.ParseVersion(fmt.Sprintf("%d.%d.%d%s", n/64, n/16%4, n/4%4, []string{"-rc.1", "", "+b.2", "+b.10"}[n%4])))
		candidates = append(candidates, release.Candidate{ID: release.ID{Version: v, Channel: release.Standard}})
	}
	const term = `(|=|!=|>|<|>=|<=|~|\^)v?([0-2x*](\.[0-2x](\.[0-2x])?)?|[0-2]\.[0-2]\.[0-2](-rc\.1|\+b\.2))`
	seeded.Check(t, func(r *rapid.T) {
		for _, text := range rapid.SliceOfN(rapid.StringMatching(term+`((, | \|\| | - )`+term+`){0,2}`), 20, 20).Draw(r, "constraints") {
			c, err := release.ParseConstraint(text)
			if err != nil {
				continue
			}
			allowed := solver.Within(c, candidates)
			for _, candidate := range candidates {
				if v := candidate.Version; slices.Contains(allowed, v) != c.Allows(v) {
					r.Fatalf("%s on %s: Allows says %v", c, v, c.Allows(v))
				}
			}
		}
	})
}
