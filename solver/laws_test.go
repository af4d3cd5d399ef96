package solver_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/crdpm/crdpm/internal/test/seeded"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// forAll checks a law on random problems.
func forAll(t *testing.T, law func(*rapid.T, solver.Problem, *solver.Result)) {
	t.Helper()
	seeded.Check(t, func(t *rapid.T) {
		problem := drawProblem(t)
		result := must(solver.Solve(problem))
		t.Log("=>\n" + tell(result))
		law(t, problem, result)
	})
}

// outcome is a result without its explanations.
func outcome(result *solver.Result) (lines []string) {
	for _, s := range result.Selected {
		lines = append(lines, fmt.Sprint(s.Export, " ", s.ID))
	}
	for _, name := range result.Idle {
		lines = append(lines, name+" idle")
	}
	for _, c := range slices.Concat(result.Held, result.Unsatisfied) {
		lines = append(lines, subject(&c))
	}
	return slices.Sorted(slices.Values(lines))
}

func subject(c *solver.Conflict) string {
	if c.Requirement == nil {
		return c.Export + " held"
	}
	return c.Requirement.String() + " left out"
}

func (t *turn) outcome() (lines []string) {
	for _, x := range t.exports {
		if in := t.now[x.Name]; in != nil {
			lines = append(lines, fmt.Sprint(x.Name, " ", in.ID))
		} else if !t.held[x.Name] {
			lines = append(lines, x.Name+" idle")
		}
		if t.held[x.Name] && !x.Fixed {
			lines = append(lines, x.Name+" held")
		}
	}
	for _, r := range t.leftOut {
		lines = append(lines, r.String()+" left out")
	}
	return slices.Sorted(slices.Values(lines))
}

// replay installs the hops, and shows the cluster before and after each.
func replay(p solver.Problem, hops []solver.Selection, visit func(hop solver.Selection, before, after cluster)) cluster {
	now := cluster{}
	for _, x := range p.Exports {
		now[x.Name] = x.Installed
	}
	for _, hop := range hops {
		before := maps.Clone(now)
		now[hop.Export] = install(now[hop.Export], hop.Candidate)
		if visit != nil {
			visit(hop, before, now)
		}
	}
	return now
}

func TestTheSelectionIsTheOracles(t *testing.T) {
	forAll(t, func(t *rapid.T, p solver.Problem, result *solver.Result) {
		_, last := oracle(p)
		if got, want := outcome(result), last.outcome(); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
		if !maps.EqualFunc(replay(p, result.Hops, nil), last.now, sameInstalled) {
			t.Fatal("the hops leave other CRDs than the oracle's")
		}
	})
}

func TestTheOrderOfTheInputIsIrrelevant(t *testing.T) {
	forAll(t, func(t *rapid.T, p solver.Problem, result *solver.Result) {
		p.Exports = rapid.Permutation(p.Exports).Draw(t, "exports")
		p.Requirements = rapid.Permutation(p.Requirements).Draw(t, "requirements")
		for i := range p.Exports {
			p.Exports[i].Candidates = rapid.Permutation(p.Exports[i].Candidates).Draw(t, "candidates")
		}
		again := must(solver.Solve(p))
		if tell(again) != tell(result) || !slices.EqualFunc(again.Hops, result.Hops, func(a, b solver.Selection) bool { return a.Export == b.Export && a.ID == b.ID }) {
			t.Fatalf("shuffled, it gives\n%s", tell(again))
		}
	})
}

func TestSolvingTheResultAgainChangesNothing(t *testing.T) {
	forAll(t, func(t *rapid.T, p solver.Problem, result *solver.Result) {
		end := replay(p, result.Hops, nil)
		p.Exports = slices.Clone(p.Exports)
		for i, x := range p.Exports {
			p.Exports[i].Installed = end[x.Name]
		}
		again := must(solver.Solve(p))
		if !slices.Equal(outcome(again), outcome(result)) || !maps.EqualFunc(replay(p, again.Hops, nil), end, sameInstalled) {
			t.Fatalf("solved again, it gives\n%s", tell(again))
		}
	})
}

func TestNoHopGoesBelowTheFloorOrBreaksARequirement(t *testing.T) {
	forAll(t, func(t *rapid.T, p solver.Problem, result *solver.Result) {
		replay(p, result.Hops, func(hop solver.Selection, before, after cluster) {
			if in := before[hop.Export]; in != nil && hop.Version.Compare(in.Version) < 0 {
				t.Fatalf("%s goes from %s down to %s", hop.Export, in.ID, hop.ID)
			}
			for _, r := range p.Requirements {
				if meets(before[r.Export], r.Need) && !meets(after[r.Export], r.Need) {
					t.Fatalf("%s %s breaks %s", hop.Export, hop.ID, &r)
				}
			}
		})
	})
}

func TestHopsHaveDependenciesFirst(t *testing.T) {
	forAll(t, func(t *rapid.T, p solver.Problem, result *solver.Result) {
		reaches := reachability(p.Exports)
		replay(p, result.Hops, func(hop solver.Selection, before, _ cluster) {
			repair := before[hop.Export] != nil && before[hop.Export].ID == hop.ID
			for _, need := range hop.Requires {
				if !repair && !reaches(need.Export, hop.Export) && !meets(before[need.Export], need) {
					t.Fatalf("%s %s comes before %s", hop.Export, hop.ID, need)
				}
			}
		})
	})
}

func TestEveryConflictIsRealAndMinimal(t *testing.T) {
	forAll(t, func(t *rapid.T, p solver.Problem, result *solver.Result) {
		first, last := oracle(p)
		for _, c := range slices.Concat(result.Held, result.Unsatisfied) {
			if _, added := first.now[c.Export]; !added {
				continue
			}
			judge := last
			if slices.Contains(first.outcome(), subject(&c)) {
				judge = first
			}
			if judge.possible(&c, c.Causes()) || judge.possibleWith(&c, c.With()) {
				t.Fatalf("%s: the conflict is not real", subject(&c))
			}
			for i, cause := range c.Causes() {
				if !judge.possible(&c, slices.Delete(slices.Clone(c.Causes()), i, i+1)) {
					t.Fatalf("%s: the conflict stands without %+v", subject(&c), cause.Cause())
				}
			}
			for i, r := range c.With() {
				if !judge.possibleWith(&c, slices.Delete(c.With(), i, i+1)) {
					t.Fatalf("%s: the conflict stands without %s", subject(&c), r)
				}
			}
		}
	})
}

func TestEveryWayOutWorks(t *testing.T) {
	forAll(t, func(t *rapid.T, p solver.Problem, result *solver.Result) {
		for _, c := range slices.Concat(result.Held, result.Unsatisfied) {
			if c.HasWayOut() {
				if _, last := oracle(c.TakeWayOut(p)); slices.Contains(last.outcome(), subject(&c)) {
					t.Fatalf("%s: the way out gives %q", subject(&c), last.outcome())
				}
			}
			// Where the export has a release, asking for that one is always a way.
			selected := slices.ContainsFunc(result.Selected, func(s solver.Selection) bool { return s.Export == c.Export })
			if !c.HasWayOut() && c.Requirement != nil && selected && !strings.Contains(c.String(), "kind: CrdExtension") {
				t.Fatalf("%s has no way out", subject(&c))
			}
		}
	})
}

func TestNoConflictHasAGapForAVersion(t *testing.T) {
	gap := regexp.MustCompile(`\S  | [,)]| \.$|\(\)| $`)
	forAll(t, func(t *rapid.T, _ solver.Problem, result *solver.Result) {
		for line := range strings.SplitSeq(tell(result), "\n") {
			if gap.MatchString(line) {
				t.Fatalf("%q", line)
			}
		}
	})
}

func TestWhyAgreesWithSolve(t *testing.T) {
	forAll(t, func(t *rapid.T, p solver.Problem, result *solver.Result) {
		for _, x := range p.Exports {
			var selected release.ID
			if i := slices.IndexFunc(result.Selected, func(s solver.Selection) bool { return s.Export == x.Name }); i >= 0 {
				selected = result.Selected[i].ID
			}
			account := must(solver.Why(p, x.Name))
			if account.Selected != selected {
				t.Fatalf("Why has %s at %s", x.Name, account.Selected)
			}
			for _, row := range account.Rows {
				if row.LeftOut != slices.Contains(outcome(result), row.Name+" left out") {
					t.Fatalf("Why has %+v", row)
				}
			}
		}
	})
}
