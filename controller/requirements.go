package controller

import (
	"cmp"
	"context"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

const requirementsAtOnce = 4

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

// tellRequirements gives each the verdict that judge returns for it, unless that is zero. Judge sees
// the status as it is now, which this run may have written. One whose spec has changed is left to the next run.
func (r *reconciler) tellRequirements(
	ctx context.Context, judged []v1alpha1.APIRequirement, c *recheck, b *breaks, judge func(*v1alpha1.APIRequirement) verdict,
) error {
	// One that cannot be written is no reason to leave the others.
	failures, err := parallel.Map(ctx, requirementsAtOnce, judged, func(ctx context.Context, then v1alpha1.APIRequirement) (failure, _ error) {
		now := &v1alpha1.APIRequirement{}
		err := r.client.Get(ctx, client.ObjectKeyFromObject(&then), now, client.UnsafeDisableDeepCopy)
		if err != nil || now.UID != then.UID || now.Generation != then.Generation {
			return client.IgnoreNotFound(err), nil
		}
		return r.tellRequirement(ctx, now, c, b, judge(now)), nil
	})
	return cmp.Or(err, cmp.Or(failures...))
}

func (r *reconciler) tellRequirement(ctx context.Context, before *v1alpha1.APIRequirement, c *recheck, b *breaks, v verdict) error {
	if v == (verdict{}) {
		return nil
	}
	requirement := before.DeepCopy()
	requirement.Status.ObservedGeneration = requirement.Generation
	if b != nil {
		requirement.Status.BrokenUnder = b.under[client.ObjectKeyFromObject(before).String()]
	}
	v, news := c.setOn(&requirement.Status.Conditions, before.Status.Conditions, requirement.Generation, v)
	if equality.Semantic.DeepEqual(before.Status, requirement.Status) {
		return nil
	}
	return r.writeStatus(ctx, before, requirement, v, news)
}

// reopen takes back the stalls of requirements whose CrdExtension has a new spec, since judging that may take long.
func (r *reconciler) reopen(ctx context.Context, requirements []v1alpha1.APIRequirement) error {
	return r.tellRequirements(ctx, requirements, &recheck{}, nil, func(now *v1alpha1.APIRequirement) (none verdict) {
		if told := toldOf(now); told == reasonUnsatisfiable || told == reasonIgnored || told == reasonRechecking {
			return waitingFor(now.Spec.Export)
		}
		return none
	})
}

// toldOf returns the reason that a requirement has been told for its spec, or "".
func toldOf(requirement *v1alpha1.APIRequirement) reason {
	if ready := current(requirement.Status.Conditions, v1alpha1.ConditionReady, requirement.Generation); ready != nil {
		return reason(ready.Reason)
	}
	return ""
}
