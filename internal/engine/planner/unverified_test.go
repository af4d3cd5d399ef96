package planner

import (
	"testing"

	"github.com/crdpm/crdpm/internal/engine/declared"
	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// No honest publisher writes such a summary, so the test makes it up.
func TestAnUnsignedSummaryCannotSpeakForASignedOne(t *testing.T) {
	candidate := func(minor uint64, group, served string) release.Candidate {
		return release.Candidate{ID: release.ID{Version: release.NewVersion(1, minor, 0), Channel: release.Standard}, CRDs: []release.CRD{{
			Name: "widgets.example.com", Group: group, Kind: "Widget", SpecHash: "the same", Versions: []release.APIVersion{{Name: served, Served: true}},
		}}}
	}
	signed := candidate(1, "example.com", "v1")
	forged := candidate(0, "elsewhere.example", "v0")
	x := newExport(&v1alpha1.CrdExtension{}, &declared.Extension{Spec: &v1alpha1.CrdExtensionSpec{}})
	x.Name, x.Candidates = "api", []release.Candidate{signed}
	x.listing.Rejected = []source.Rejected{{Version: forged.Version, Claims: []release.Candidate{forged}}}
	need := release.Need{Export: "api", Resources: []release.Resource{{Group: "example.com", Kind: "Widget", Versions: []string{"v1"}}}}
	result, err := solver.Solve(solver.Problem{Exports: []solver.Export{x.withStandIns(true)}, Requirements: []solver.Requirement{{Need: need}}})
	if err != nil || len(result.Unsatisfied) > 0 || result.Selected[0].ID != signed.ID {
		t.Errorf("got %+v, %v", result, err)
	}
}
