package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/schema/crd"
)

// retiredByOthers stands among the retired versions for those that went before the engine had the CRD.
const retiredByOthers = "(earlier)"

// retireLeftovers makes a migration due for each step that takes a CRD from
// somebody who removed a version, and left it in the managedFields of objects.
// Every server-side apply of such an object fails.
func (p *planner) retireLeftovers(ctx context.Context, steps []Step) error {
	return parallel.Each(ctx, crdsAtOnce, steps, func(ctx context.Context, s Step) error {
		live := p.live[s.CRD]
		if live == nil || live != s.before || !live.versionedByOthers() || live.trouble() != nil || s.export.builtIn != nil {
			return nil
		}
		found, err := p.hasLeftovers(ctx, live)
		if lacksRights(err) || errors.Is(err, ErrWebhook) {
			found, err = true, nil // The CRD need not wait for the answer. The migration says what it lacks.
		}
		if found {
			retire(s.target.definition, retiredByOthers)
		}
		return err
	})
}

// versionedByOthers reports whether somebody else has had a hand in the CRD's versions since the engine last wrote them.
func (l *liveCRD) versionedByOthers() bool {
	return l.foreign() || slices.ContainsFunc(l.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager != fieldManager && ownsOfSpec(&entry, "versions")
	})
}

// hasLeftovers reports whether the managedFields of any object name a version that the CRD does not serve.
func (e *Engine) hasLeftovers(ctx context.Context, live *liveCRD) (found bool, err error) {
	through := losslessVersion(live)
	if through == "" {
		return false, nil // No migration could mend them.
	}
	err = e.collection(live.definition, through).eachPage(ctx, acceptMetadata, func(p *page) error {
		for _, item := range p.Items {
			var object metav1.PartialObjectMetadata
			if err := json.Unmarshal(item, &object); err != nil {
				return err
			}
			for _, entry := range object.ManagedFields {
				written, _ := schema.ParseGroupVersion(entry.APIVersion)
				if v := crd.Version(&live.Spec, written.Version); v == nil || !v.Served {
					found = true
				}
			}
		}
		return nil
	})
	return found, err
}
