package check

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// findDeleted finds the CRDs that `helm upgrade` would delete, because a chart among the manifests no longer has them in its templates.
func (r *run) findDeleted(ctx context.Context) error {
	if len(r.charts) == 0 {
		return nil
	}
	all, err := r.cluster.CRDMetadata(ctx)
	if err != nil {
		return err
	}
	releases, crdsOf := live.ByHelmRelease(all)
	found, err := parallel.Map(ctx, kube.CRDsAtOnce, releases, func(ctx context.Context, release live.HelmRelease) (findings []plan.Finding, _ error) {
		for _, name := range r.dropped(ctx, release, crdsOf[release]) {
			f, err := r.deletion(ctx, release, name)
			if findings = append(findings, f...); err != nil {
				return nil, err
			}
		}
		return findings, nil
	})
	r.find(slices.Concat(found...)...)
	return err
}

// dropped returns those of a release's CRDs that its next revision lacks, and that Helm is not told to keep.
func (r *run) dropped(ctx context.Context, release live.HelmRelease, crds []*metav1.PartialObjectMetadata) []string {
	var unkept []string
	for _, m := range crds {
		if m.Annotations[live.ResourcePolicy] != "keep" {
			unkept = append(unkept, m.Name)
		}
	}
	if len(unkept) == 0 {
		return nil
	}
	recorded, holds, _ := r.finder.HoldsOf(ctx, release, unkept) // Without the record, the annotations count.
	return plan.Only(unkept, func(name string) bool {
		return holds[name] != live.HelmLetGo && slices.ContainsFunc(r.charts, func(c *chart) bool {
			return c.upgrades(release, recorded, crds) && !slices.Contains(c.owns, name)
		})
	})
}

// deletion blocks if the CRD has objects. There is no finding where the guard would keep it.
func (r *run) deletion(ctx context.Context, release live.HelmRelease, name string) ([]plan.Finding, error) {
	c, err := r.cluster.CRD(ctx, name)
	if c == nil || err != nil {
		return nil, err
	}
	if c.UnderGuard() {
		if state, err := r.cluster.Guard(ctx); err != nil || state.On {
			return nil, err
		}
	}
	const (
		cause  = "upgrading the Helm release %s to this chart would delete %s, which its templates no longer have"
		remedy = " To keep it, first run `kubectl annotate --overwrite crd %[2]s " + live.ResourcePolicy + "=keep`."
	)
	subject := plan.Step{CRD: name}.Subject()
	if c.Preferred() == "" {
		return []plan.Finding{subject.Block(v1alpha1.FindingDeleted, cause+", with any objects that it has."+remedy, release, name)}, nil
	}
	objects, err := r.objectsOf(ctx, c)
	if objects.Count == 0 {
		return []plan.Finding{subject.Warn(v1alpha1.FindingDeleted, cause+". It has no objects."+remedy, release, name)}, err
	}
	f := subject.Block(v1alpha1.FindingDeleted, cause+", with %s: %s."+remedy, release, name, text.Count(objects.Count, "object"), text.ListOf(objects.First, objects.Count))
	f.Count, f.Objects = objects.Count, objects.First
	return []plan.Finding{f}, err
}
