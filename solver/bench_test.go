package solver_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// A fleet has 100 exports of 200 releases, each in both channels and with 8 kinds.
// Every minor adds a field to each kind, and drops nothing until lastAlpha.
const (
	fleetExports = 100
	fleetMinors  = 40
	fleetPatches = 5
	fleetKinds   = 8
	lastAlpha    = 30
)

func BenchmarkSolve(b *testing.B) {
	for _, bench := range []struct {
		name                 string
		requirements         int
		impossible, requires bool
	}{
		{"possible", 10_000, false, false},
		{"possible", 100_000, false, false},
		{"conflicts", 10_000, true, false},
		{"conflicts", 100_000, true, false},
		{"requires", 10_000, false, true},
		{"requires+conflicts", 10_000, true, true},
	} {
		b.Run(fmt.Sprintf("%s/%d", bench.name, bench.requirements), func(b *testing.B) {
			problem, impossible := fleet(bench.requirements, bench.impossible, bench.requires)
			b.ReportAllocs()
			for b.Loop() {
				result := must(solver.Solve(problem))
				if len(result.Unsatisfied) != impossible || len(result.Selected) != fleetExports {
					b.Fatalf("%d selected and %d left out, want %d and %d", len(result.Selected), len(result.Unsatisfied), fleetExports, impossible)
				}
				for _, c := range result.Unsatisfied {
					if told := c.String(); !c.HasWayOut() {
						b.Fatal(told)
					}
				}
			}
		})
	}
}

func fleet(requirements int, withImpossible, withRequires bool) (problem solver.Problem, impossible int) {
	random := rand.New(rand.NewPCG(1, 2))
	problem.Kubernetes = release.NewVersion(1, 34, 1)
	for i := range fleetExports {
		problem.Exports = append(problem.Exports, fleetExport(i, withRequires))
	}
	for i := range requirements {
		r := solver.Requirement{Namespace: fmt.Sprint("team-", random.IntN(500)), Name: fmt.Sprint("app-", i), Created: time.Unix(int64(i), 0)}
		switch nth := i / fleetExports; {
		case nth == 0: // The oldest reads an API version that later releases drop.
			r.Resources = []release.Resource{{Kind: "Route0", Versions: []string{"v1alpha1"}}}
		case nth%10 == 9 && withImpossible:
			r.Need = impossibleNeed(random)
			impossible++
		default:
			r.Need = possibleNeed(random)
		}
		r.Export = fmt.Sprintf("api-%02d", i%fleetExports)
		problem.Requirements = append(problem.Requirements, r)
	}
	random.Shuffle(requirements, func(i, j int) {
		problem.Requirements[i], problem.Requirements[j] = problem.Requirements[j], problem.Requirements[i]
	})
	return problem, impossible
}

func fleetExport(i int, withRequires bool) solver.Export {
	x := solver.Export{Name: fmt.Sprintf("api-%02d", i), Channel: solver.Auto, Policy: []solver.Policy{solver.Minimum, solver.LatestPatch, solver.Latest}[i%3]}
	for minor := range uint64(fleetMinors) {
		terms := release.Terms{Kubernetes: must(release.ParseConstraint(fmt.Sprintf(">=1.%d", 25+minor/5)))}
		if withRequires && i > 0 { // All hang together, in diamonds.
			for _, j := range []int{i / 2, i / 3} {
				terms.Requires = append(terms.Requires, release.Need{
					Export: fmt.Sprintf("api-%02d", j), MinVersion: release.NewVersion(1, minor/4*4, 0), Constraint: must(release.ParseConstraint(fmt.Sprintf("<1.%d", minor/4*4+12))),
				})
			}
		}
		for _, channel := range release.Channels() {
			crds := fleetCRDs(minor, channel)
			for patch := range uint64(fleetPatches) {
				x.Candidates = append(x.Candidates, release.Candidate{ID: release.ID{Version: release.NewVersion(1, minor, patch), Channel: channel}, CRDs: crds, Terms: terms})
			}
		}
	}
	if i%2 == 0 {
		x.Installed = x.Installed.After(&x.Candidates[10*2*fleetPatches])
	}
	return x
}

func fleetCRDs(minor uint64, channel release.Channel) (crds []release.CRD) {
	spec := fieldpath.Tree{}
	for field := range minor + 1 {
		spec[fieldpath.Field(fmt.Sprint("option", field))] = nil
	}
	if channel == release.Experimental {
		spec[fieldpath.Field("preview")] = nil
	}
	fields := fieldpath.Tree{fieldpath.Field("spec"): spec}
	for kind := range fleetKinds {
		crds = append(crds, release.CRD{
			Name: fmt.Sprintf("route%ds.example.com", kind), Group: "example.com", Kind: fmt.Sprint("Route", kind), SpecHash: fmt.Sprint(kind, "/", minor, "/", channel),
			Versions: []release.APIVersion{{Name: "v1alpha1", Served: minor <= lastAlpha, Fields: fields}, {Name: "v1", Served: true, Fields: fields}},
		})
	}
	return crds
}

func fleetResource(random *rand.Rand, fields ...string) release.Resource {
	r := release.Resource{Kind: fmt.Sprint("Route", random.IntN(fleetKinds)), Versions: []string{"v1"}}
	for _, field := range fields {
		r.Fields = append(r.Fields, must(fieldpath.Parse(".spec."+field)))
	}
	return r
}

func possibleNeed(random *rand.Rand) (need release.Need) {
	option := func() string { return fmt.Sprint("option", random.IntN(20)) }
	if random.IntN(10) < 8 {
		need.MinVersion = release.NewVersion(1, random.Uint64N(20), random.Uint64N(fleetPatches))
	}
	if random.IntN(10) < 2 {
		need.Constraint = must(release.ParseConstraint(fmt.Sprintf(">=1.%d <2", random.IntN(20))))
	}
	if random.IntN(200) == 0 {
		need.Channel = release.Experimental
	}
	for range random.IntN(3) {
		need.Resources = append(need.Resources, fleetResource(random, []string{option(), option(), option()}[:random.IntN(4)]...))
	}
	return need
}

func impossibleNeed(random *rand.Rand) release.Need {
	need := possibleNeed(random)
	switch random.IntN(4) {
	case 0:
		need.Resources = append(need.Resources, fleetResource(random, fmt.Sprint("optoin", random.IntN(20))))
	case 1:
		need.Resources = append(need.Resources, release.Resource{Kind: fmt.Sprint("Ruote", random.IntN(fleetKinds))})
	case 2:
		need.MinVersion = release.NewVersion(2, random.Uint64N(10), 0)
	default: // A rival of the oldest.
		need.MinVersion = release.NewVersion(1, lastAlpha+1+random.Uint64N(fleetMinors-lastAlpha-1), 0)
	}
	return need
}
