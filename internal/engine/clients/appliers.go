package clients

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/schema"
)

// findAppliers notes who has applied the objects of the subjects' CRDs, of which a label selector may pick some.
func (f *Finder) findAppliers(ctx context.Context, subjects []*subject, selector string) error {
	var (
		mu       sync.Mutex
		releases = suspects{}
		byCRD    = map[string][]*subject{}
	)
	for _, s := range subjects {
		byCRD[s.CRD] = append(byCRD[s.CRD], s)
	}
	err := parallel.Each(ctx, kube.CRDsAtOnce, slices.Collect(maps.Values(byCRD)), func(ctx context.Context, versions []*subject) error {
		c := versions[0].crd
		objects := kube.Collection{CRD: c, Version: cmp.Or(c.LosslessVersion(), c.Preferred()), Export: versions[0].export, Selector: selector}
		return f.Cluster.EachMetadata(ctx, objects, func(obj *kube.Object) error {
			one, entries := plan.Objects{Count: 1, First: []string{schema.NameOf(obj.Object)}}, obj.GetManagedFields()
			for _, s := range versions {
				for _, manager := range appliersThrough(s.apiVersion(), entries, obj.GetAnnotations()) {
					s.Applied[manager] = s.Applied[manager].With(one)
				}
			}
			mu.Lock()
			defer mu.Unlock()
			releases.note(obj, entries, one, versions)
			return nil
		})
	})
	if err != nil {
		return err
	}
	return f.charge(ctx, releases, subjects)
}

func (s *subject) apiVersion() string { return path.Join(s.crd.Spec.Group, s.APIVersion) }

// appliesManifests reports whether a field manager is kubectl's, Argo CD's or Flux's.
func appliesManifests(manager string) bool {
	return strings.HasPrefix(manager, "kubectl") || strings.HasPrefix(manager, "argocd") || manager == "kustomize-controller"
}

// appliersThrough returns those who last applied an object through a version. An Apply entry follows its manager's
// latest apply. Update entries pile up, so for an apply on the client's side it is the annotation that tells.
func appliersThrough(apiVersion string, entries []metav1.ManagedFieldsEntry, annotations map[string]string) (managers []string) {
	onClient, onServer := "kubectl", false
	for _, e := range entries {
		switch {
		case !appliesManifests(e.Manager) || e.Subresource != "":
		case e.Operation == metav1.ManagedFieldsOperationApply:
			if onServer = true; e.APIVersion == apiVersion && e.Manager != "kubectl-last-applied" {
				managers = append(managers, e.Manager)
			}
		case !strings.HasPrefix(e.Manager, "kubectl"):
			onClient = e.Manager
		}
	}
	var applied metav1.TypeMeta
	if !onServer && json.Unmarshal([]byte(annotations[corev1.LastAppliedConfigAnnotation]), &applied) == nil && applied.APIVersion == apiVersion {
		return []string{onClient}
	}
	return managers
}
