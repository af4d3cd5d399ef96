package controller

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// maxBroken is what the schema of a CrdExtension's status allows.
const maxBroken = 20

// breaks are the requirements that held, and no longer do. Each remembers under which spec of
// its CrdExtension that began, so that one which was broken before is not held against a new spec.
type breaks struct {
	// under is each one's status.brokenUnder, by namespace/name.
	under map[string]string
	// byExport has those of the present spec.
	byExport map[string][]v1alpha1.BrokenRequirement
}

// findBreaks returns nil where status is nil.
func findBreaks(objects cluster.Objects, status *plan.Status) *breaks {
	if status == nil {
		return nil
	}
	specs, before := map[string]string{}, map[string]*v1alpha1.APIRequirementStatus{}
	for _, e := range objects.Extensions {
		specs[e.Name] = kinds.Hash(e.Spec)
	}
	for i := range objects.Requirements {
		before[client.ObjectKeyFromObject(&objects.Requirements[i]).String()] = &objects.Requirements[i].Status
	}
	b := &breaks{under: map[string]string{}, byExport: map[string][]v1alpha1.BrokenRequirement{}}
	ignored := func(r plan.RequirementStatus) bool { return r.Ignored }
	for _, r := range slices.Concat(slices.DeleteFunc(slices.Clone(status.Requirements), ignored), plan.Only(status.Requirements, ignored)) {
		was := before[r.Requirement]
		if r.Satisfied || was == nil {
			continue
		}
		under := was.BrokenUnder
		if meta.IsStatusConditionTrue(was.Conditions, v1alpha1.ConditionReady) {
			under = specs[r.Export]
		}
		b.under[r.Requirement] = under
		if under != "" && under == specs[r.Export] && len(b.byExport[r.Export]) < maxBroken {
			b.byExport[r.Export] = append(b.byExport[r.Export], v1alpha1.BrokenRequirement{Requirement: r.Requirement, Ignored: r.Ignored})
		}
	}
	return b
}

// setSteadyOn keeps the time by which a hub learns of a setback that it has not seen.
func setSteadyOn(status *v1alpha1.CrdExtensionStatus) {
	steady := meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) &&
		meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionMigrated) &&
		!slices.ContainsFunc(status.BrokenRequirements, func(r v1alpha1.BrokenRequirement) bool { return !r.Ignored })
	if !steady {
		status.SteadySince = nil
	} else if status.SteadySince == nil {
		status.SteadySince = new(metav1.NowMicro())
	}
}
