package check

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// findStaleManagers finds the objects whose managedFields name a version that goes. The API
// server answers each server-side apply of such an object with 500. crdpm itself would keep the version.
func (r *run) findStaleManagers(ctx context.Context) error {
	for _, s := range plan.Only(r.steps, func(s plan.Step) bool { return s.Before != nil && s.Before.Preferred() != "" }) {
		gone := plan.Only(s.Before.Spec.Versions, func(v live.APIVersion) bool { return s.Target.Version(v.Name) == nil })
		if len(gone) == 0 {
			continue
		}
		naming := map[string]plan.Objects{}
		if err := r.cluster.EachMetadata(ctx, kube.ObjectsOf(s.Before, cmp.Or(s.Before.LosslessVersion(), s.Before.Preferred())), func(obj *kube.Object) error {
			entries := obj.GetManagedFields()
			for _, v := range gone {
				if slices.ContainsFunc(entries, func(e metav1.ManagedFieldsEntry) bool { return e.APIVersion == s.Before.Spec.Group+"/"+v.Name }) {
					naming[v.Name] = naming[v.Name].With(plan.Objects{Count: 1, First: []string{schema.NameOf(obj.Object)}})
				}
			}
			return nil
		}); err != nil {
			return err
		}
		for _, v := range gone {
			if objects := naming[v.Name]; objects.Count > 0 {
				f := s.Subject().Block(v1alpha1.FindingUnwritable, "%s of %s would fail every server-side apply, since managedFields name the version %s, which goes: %s. "+
					"Keep that version with `served: false` until `crdpm migrate %[2]s` has run.", text.Count(objects.Count, "object"), s.CRD, v.Name, text.ListOf(objects.First, objects.Count))
				f.APIVersion, f.Count, f.Objects = v.Name, objects.Count, objects.First
				r.find(f)
			}
		}
	}
	return nil
}
