package controller

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// byExport is the cache's index of requirements.
const byExport = "spec.export"

func indexRequirements(ctx context.Context, indexer client.FieldIndexer) error {
	return indexer.IndexField(ctx, &v1alpha1.APIRequirement{}, byExport, func(o client.Object) []string {
		return []string{o.(*v1alpha1.APIRequirement).Spec.Export}
	})
}

// requirementsOnce returns a lookup for one run. It reads each export's
// requirements only once, so that the run tells just those that it judged.
// They share memory with the cache.
func (r *reconciler) requirementsOnce() func(context.Context, ...string) ([]v1alpha1.APIRequirement, error) {
	read := map[string]*v1alpha1.APIRequirementList{}
	return func(ctx context.Context, exports ...string) (all []v1alpha1.APIRequirement, _ error) {
		for _, export := range exports {
			if read[export] == nil {
				list := &v1alpha1.APIRequirementList{}
				if err := r.client.List(ctx, list, client.MatchingFields{byExport: export}, client.UnsafeDisableDeepCopy); err != nil {
					return nil, err
				}
				read[export] = list
			}
			all = append(all, read[export].Items...)
		}
		return all, nil
	}
}
