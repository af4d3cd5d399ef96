package clients

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/parallel"
)

// helmLabel selects the objects of Helm's releases.
const helmLabel = "app.kubernetes.io/managed-by=Helm"

// suspects holds the objects that each release seems to have of each subject, by their managedFields.
type suspects map[live.HelmRelease]map[*subject]plan.Objects

func (all suspects) note(obj *kube.Object, entries []metav1.ManagedFieldsEntry, one plan.Objects, versions []*subject) {
	r, ok := live.HelmReleaseOf(obj)
	if !ok || r.Namespace == "" {
		return
	}
	if all[r] == nil {
		all[r] = map[*subject]plan.Objects{}
	}
	for _, s := range versions {
		if mayBeChartedAs(s.apiVersion(), entries) {
			all[r][s] = all[r][s].With(one)
		}
	}
}

// mayBeChartedAs reports whether Helm's latest write of an object may have been through a version.
// Operators copy Helm's marks to what they create, and such an object has managers, but not Helm.
func mayBeChartedAs(apiVersion string, entries []metav1.ManagedFieldsEntry) bool {
	helms := plan.Only(entries, func(e metav1.ManagedFieldsEntry) bool {
		return strings.Contains(strings.ToLower(e.Manager), "helm") && e.Subresource == ""
	})
	applies := plan.Only(helms, func(e metav1.ManagedFieldsEntry) bool { return e.Operation == metav1.ManagedFieldsOperationApply })
	if len(applies) > 0 {
		helms = applies
	}
	return len(entries) == 0 || slices.ContainsFunc(helms, func(e metav1.ManagedFieldsEntry) bool {
		return e.APIVersion == apiVersion && !slices.ContainsFunc(helms, func(later metav1.ManagedFieldsEntry) bool { return e.Time.Before(later.Time) })
	})
}

// charge gives each subject its releases. A release's record clears or confirms it; one that cannot be read leaves it a suspect.
func (f *Finder) charge(ctx context.Context, all suspects, subjects []*subject) error {
	releases := slices.SortedFunc(maps.Keys(all), func(a, b live.HelmRelease) int { return cmp.Compare(a.String(), b.String()) })
	charges, err := parallel.Map(ctx, kube.CRDsAtOnce, releases, func(ctx context.Context, r live.HelmRelease) (map[*subject]plan.Objects, error) {
		if recorded, err := f.recorded(ctx, r, subjects); err == nil {
			return recorded, nil
		}
		return all[r], ctx.Err()
	})
	for i, charged := range charges {
		for s, objects := range charged {
			if !slices.Contains(s.HelmReleases, releases[i].String()) {
				s.HelmReleases, s.Charted = append(s.HelmReleases, releases[i].String()), s.Charted.With(objects)
			}
		}
	}
	return err
}

// recorded returns the objects that a release's manifest has of each subject. One that is uninstalled has none.
func (f *Finder) recorded(ctx context.Context, r live.HelmRelease, subjects []*subject) (map[*subject]plan.Objects, error) {
	record, err := f.Cluster.HelmRecord(ctx, r)
	if err != nil || !slices.ContainsFunc(subjects, func(s *subject) bool { return bytes.Contains(record.Manifest, []byte(s.apiVersion())) }) {
		return nil, err
	}
	objects, err := manifest.Parse(r.String(), record.Manifest)
	charged := map[*subject]plan.Objects{}
	for _, o := range objects {
		for _, s := range subjects {
			if o.APIVersion == s.apiVersion() && o.Kind == s.crd.Spec.Names.Kind {
				name := o.Name
				if s.crd.Spec.Scope == apiextensionsv1.NamespaceScoped {
					name = cmp.Or(o.Namespace, r.Namespace) + "/" + name
				}
				charged[s] = charged[s].With(plan.Objects{Count: 1, First: []string{name}})
			}
		}
	}
	return charged, err
}
