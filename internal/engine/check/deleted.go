package check

import (
	"context"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
)

// findDeleted finds the CRDs that `helm upgrade` would delete, because a chart among the manifests no longer has them in its templates.
func (r *run) findDeleted(ctx context.Context) error {
	if len(r.charts) == 0 {
		return nil
	}
	releases, err := r.helmReleases(ctx)
	if err != nil {
		return err
	}
	for _, c := range r.charts {
		for _, release := range r.upgradedBy(c, releases) {
			for _, m := range release.crds {
				if slices.Contains(c.owns, m.Name) || m.Annotations[live.ResourcePolicy] == "keep" {
					continue
				}
				if err := r.findDeletion(ctx, release.HelmRelease, m.Name); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// findDeletion finds nothing where the guard would keep the CRD, and only warns where that has no objects.
func (r *run) findDeletion(ctx context.Context, release live.HelmRelease, name string) error {
	c, err := r.cluster.CRD(ctx, name)
	if c == nil || err != nil {
		return err
	}
	if c.UnderGuard() {
		if state, err := r.cluster.Guard(ctx); err != nil || state.On {
			return err
		}
	}
	var (
		subject    = plan.Step{CRD: name}.Subject()
		tell, harm = subject.Block, "with any objects that it has"
		objects    plan.Objects
	)
	if c.Preferred() != "" {
		if objects, err = r.objectsOf(ctx, c); err != nil {
			return err
		}
		harm = fmt.Sprintf("with %s: %s", text.Count(objects.Count, "object"), text.ListOf(objects.First, objects.Count))
		if objects.Count == 0 {
			tell, harm = subject.Warn, "and no object"
		}
	}
	f := tell(v1alpha1.FindingDeleted, "upgrading the Helm release %s to this chart would delete %s, which its templates no longer have, %s. "+
		"To keep it, first run `kubectl annotate --overwrite crd %s %s=keep`.", release, name, harm, name, live.ResourcePolicy)
	f.Count, f.Objects = objects.Count, objects.First
	r.find(f)
	return nil
}
