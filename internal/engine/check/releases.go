package check

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/parallel"
)

// A helmRelease is one of the cluster, which a chart among the manifests may be about to upgrade.
type helmRelease struct {
	live.HelmRelease
	// chart is empty where the record cannot be read. The CRDs' annotations then tell which are the release's.
	chart string
	crds  []*metav1.PartialObjectMetadata
}

// helmReleases returns those that CRDs name, and those near the manifests: a release still
// deletes a CRD that its record has, although another has taken that over.
func (r *run) helmReleases(ctx context.Context) ([]helmRelease, error) {
	all, err := r.cluster.CRDMetadata(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, m := range all {
		names = append(names, m.Name)
	}
	releases, annotated := live.ByHelmRelease(all)
	deployed, _ := r.cluster.HelmReleases(ctx) // Whoever may not list them cannot read their records either.
	for _, d := range deployed {
		named := slices.ContainsFunc(r.charts, func(c *chart) bool { return c.name == d.Name || c.instances[d.Name] })
		known := slices.ContainsFunc(releases, func(other live.HelmRelease) bool { return other.String() == d.String() })
		if !known && (named || d.Namespace == r.Namespace) {
			releases = append(releases, d)
		}
	}
	return parallel.Map(ctx, kube.CRDsAtOnce, releases, func(ctx context.Context, release live.HelmRelease) (helmRelease, error) {
		record, ok := r.finder.RecordOf(ctx, release)
		record.Later = nil // An upgrade leaves alone what only a failed one has made.
		holds := record.Holds(names)
		if !ok || holds == nil {
			return helmRelease{release, "", annotated[release]}, nil
		}
		return helmRelease{release, record.Chart, plan.Only(all, func(m *metav1.PartialObjectMetadata) bool { return holds[m.Name] != live.HelmLetGo })}, nil
	})
}

// upgradedBy returns the releases of which a chart may be the next revision. If its labels name one of those, it is that one.
func (r *run) upgradedBy(c *chart, releases []helmRelease) []helmRelease {
	likely := plan.Only(releases, func(release helmRelease) bool {
		here := release.Namespace == r.Namespace
		return (here || !c.installing) && (c.continues(release) || here && c.instances[release.Name])
	})
	if named := plan.Only(likely, func(release helmRelease) bool { return c.instances[release.Name] }); len(named) > 0 {
		return named
	}
	return likely
}

// continues reports whether a release is of this chart, or has a CRD that Helm would let no other release own.
func (c *chart) continues(release helmRelease) bool {
	unread := release.chart == ""
	return release.chart == c.name || unread && (release.Name == c.name || c.instances[release.Name]) ||
		slices.ContainsFunc(release.crds, func(m *metav1.PartialObjectMetadata) bool {
			labelled, _ := live.SplitChart(m.Labels[live.ChartLabel])
			return slices.Contains(c.owns, m.Name) || unread && labelled == c.name
		})
}
