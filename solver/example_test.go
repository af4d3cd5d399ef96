package solver_test

import (
	"fmt"
	"log"

	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

func ExampleSolve() {
	serving := func(minor uint64, apiVersions ...string) release.Candidate {
		crd := release.CRD{Name: "routes.example.com", Group: "example.com", Kind: "Route"}
		for _, name := range apiVersions {
			crd.Versions = append(crd.Versions, release.APIVersion{Name: name, Served: true})
		}
		return release.Candidate{ID: release.ID{Version: release.NewVersion(1, minor, 0), Channel: release.Standard}, CRDs: []release.CRD{crd}}
	}
	result, err := solver.Solve(solver.Problem{
		Exports: []solver.Export{{
			Name:       "routes",
			Candidates: []release.Candidate{serving(0, "v1alpha1"), serving(1, "v1alpha1", "v1"), serving(2, "v1")},
		}},
		Requirements: []solver.Requirement{
			{Namespace: "apps", Name: "mesh", Need: release.Need{Export: "routes", Resources: []release.Resource{{Kind: "Route", Versions: []string{"v1alpha1"}}}}},
			{Namespace: "edge", Name: "proxy", Need: release.Need{Export: "routes", MinVersion: release.NewVersion(1, 2, 0)}},
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, selected := range result.Selected {
		fmt.Println(selected.Export, selected.ID)
	}
	for _, conflict := range result.Unsatisfied {
		fmt.Println(conflict.String())
	}
	// Output:
	// routes v1.0.0 (standard)
	// edge/proxy cannot be satisfied:
	//   edge/proxy needs routes v1.2.0 or later
	//   apps/mesh needs Route v1alpha1, last served by v1.1.0 (standard)
	// To resolve it, move apps/mesh to Route v1 (served since v1.1.0).
}

func ExampleWhy() {
	routes := solver.Export{Name: "routes"}
	for minor := range uint64(4) {
		id := release.ID{Version: release.NewVersion(1, minor, 0), Channel: release.Standard}
		routes.Candidates = append(routes.Candidates, release.Candidate{ID: id})
	}
	proxy := solver.Requirement{Namespace: "edge", Name: "proxy", Need: release.Need{Export: "routes", MinVersion: release.NewVersion(1, 2, 0)}}
	account, err := solver.Why(solver.Problem{Exports: []solver.Export{routes}, Requirements: []solver.Requirement{proxy}}, "routes")
	if err != nil {
		log.Fatal(err)
	}
	for _, reason := range account.Reasons {
		fmt.Printf("%s: %s\n", reason.Releases(), reason.Message)
	}
	// Output:
	// v1.0.0 to v1.1.0: edge/proxy needs routes v1.2.0 or later
	// v1.2.0: selected
	// v1.3.0: would do too, but upgradePolicy Minimum prefers v1.2.0
}
