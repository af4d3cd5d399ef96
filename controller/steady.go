package controller

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// These are what the schema of a CrdExtension's status allows.
const maxBroken, maxRollCall = 20, 64

// breaks are the requirements that held, and no longer do. Each remembers under which pin of
// its CrdExtension that began, so that one which was broken before is not held against another release.
type breaks struct {
	// under is each one's status.brokenUnder, by namespace/name.
	under map[string]string
	// byExport has those of the present pin.
	byExport map[string][]v1alpha1.BrokenRequirement
}

// findBreaks returns nil where status is nil.
func findBreaks(objects cluster.Objects, status *plan.Status) *breaks {
	if status == nil {
		return nil
	}
	pins, before := map[string]string{}, map[string]*v1alpha1.APIRequirementStatus{}
	for _, e := range objects.Extensions {
		pins[e.Name] = kinds.Hash(v1alpha1.CrdExtensionSpec{Version: e.Spec.Version, Channel: e.Spec.Channel, Digest: e.Spec.Digest})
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
			under = pins[r.Export]
		}
		b.under[r.Requirement] = under
		if under != "" && under == pins[r.Export] && len(b.byExport[r.Export]) < maxBroken {
			b.byExport[r.Export] = append(b.byExport[r.Export], v1alpha1.BrokenRequirement{Requirement: r.Requirement, Ignored: r.Ignored})
		}
	}
	return b
}

// setSteadyOn keeps the time by which a hub learns of a setback that it has not seen, and answers its roll call.
func setSteadyOn(extension *v1alpha1.CrdExtension) {
	status := &extension.Status
	status.RollCall = text.Clip(rollCallOf(extension), maxRollCall)
	steady := meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionReady) &&
		meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionMigrated) &&
		!slices.ContainsFunc(status.BrokenRequirements, func(r v1alpha1.BrokenRequirement) bool { return !r.Ignored })
	if !steady {
		status.SteadySince = nil
	} else if status.SteadySince == nil {
		status.SteadySince = new(metav1.NowMicro())
	}
}

func rollCallOf(o client.Object) string { return o.GetAnnotations()[v1alpha1.RollCallAnnotation] }
