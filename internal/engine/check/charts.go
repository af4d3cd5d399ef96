package check

import (
	"cmp"
	"regexp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/manifest"
)

// A chart is what Helm has rendered of one, among the manifests.
type chart struct {
	name string
	// owns names the CRDs that a release of it would own. Those of crds/ and of hooks belong to none.
	owns []string
	// instances are the names that its labels give the release.
	instances map[string]bool
}

// renderedFrom is the path of a file that Helm renders, which starts with the name of the topmost chart.
var renderedFrom = regexp.MustCompile(`^([^/]+)(?:/charts/[^/]+)*/(templates|crds)/`)

// chartsOf goes by the path that `helm template` puts into a comment, and a post-renderer's input into an annotation.
func chartsOf(objects []manifest.Object) (charts []*chart) {
	for _, o := range objects {
		var m metav1.PartialObjectMetadata
		_ = o.DecodeKnown(&m) // Metadata that is malformed tells nothing.
		path := renderedFrom.FindStringSubmatch(cmp.Or(m.Annotations["postrenderer.helm.sh/postrender-filename"], o.Heading("# Source: ")))
		if path == nil {
			continue
		}
		i := slices.IndexFunc(charts, func(c *chart) bool { return c.name == path[1] })
		if i < 0 {
			i, charts = len(charts), append(charts, &chart{name: path[1], instances: map[string]bool{}})
		}
		charts[i].instances[m.Labels["app.kubernetes.io/instance"]] = true
		if isCRD(o) && path[2] == "templates" && m.Annotations["helm.sh/hook"] == "" {
			charts[i].owns = append(charts[i].owns, o.Name)
		}
	}
	return charts
}

// upgrades reports whether the chart may be the next revision of a release, which has some CRDs.
// Recorded is the name of the release's chart, or empty where its record cannot be read.
func (c *chart) upgrades(r live.HelmRelease, recorded string, crds []*metav1.PartialObjectMetadata) bool {
	if c.instances[r.Name] || recorded != "" {
		return c.instances[r.Name] || recorded == c.name
	}
	return r.Name == c.name || slices.ContainsFunc(crds, func(m *metav1.PartialObjectMetadata) bool {
		labelled, _ := live.SplitChart(m.Labels[live.ChartLabel])
		return labelled == c.name || slices.Contains(c.owns, m.Name) // Helm lets no other release have it.
	})
}
