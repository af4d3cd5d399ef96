package check

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/manifest"
)

// A chart is what Helm has rendered of one, among the manifests.
type chart struct {
	name string
	// owns names the CRDs that a release of it would own. Those of crds/ and of hooks belong to none.
	owns []string
	// instances are the names that its labels give the release.
	instances map[string]bool
	// installing is set where Helm is about to apply it, so that the manifests' namespace is the release's.
	installing bool
}

// postRendered is the annotation in which a post-renderer learns an object's file.
const postRendered = "postrenderer.helm.sh/postrender-filename"

var (
	// inChart is the path of a file that Helm renders, which starts with the name of the topmost chart.
	inChart = regexp.MustCompile(`^([^/]+)(?:/charts/[^/]+)*/(templates|crds)/`)
	// sourceComment is how `helm template` tells the file. Any further such comment is the file's own.
	sourceComment = regexp.MustCompile(`(?m)(?:\A|^---\n)# Source: (.*)`)
)

// chartsOf finds them by the file that Helm names for each object.
func chartsOf(objects []manifest.Object) (charts []*chart) {
	var pasted []string // the path of a file in crds/ whose content looks like Helm's output, while that may go on
	for _, o := range objects {
		var m metav1.PartialObjectMetadata
		_ = o.DecodeKnown(&m) // Metadata that is malformed tells nothing.
		path := inChart.FindStringSubmatch(m.Annotations[postRendered])
		installing := path != nil
		for _, comment := range sourceComment.FindAllStringSubmatch(o.Heading(), -1) {
			if path != nil && path[2] == "crds" {
				pasted = path
			}
			if !installing {
				path = inChart.FindStringSubmatch(strings.TrimSpace(comment[1]))
			}
		}
		if !isCRD(o) {
			pasted = nil
		} else if pasted != nil {
			path = pasted
		}
		if path == nil {
			continue
		}
		i := slices.IndexFunc(charts, func(c *chart) bool { return c.name == path[1] })
		if i < 0 {
			i, charts = len(charts), append(charts, &chart{name: path[1], instances: map[string]bool{}, installing: installing})
		}
		charts[i].instances[m.Labels["app.kubernetes.io/instance"]] = true
		if isCRD(o) && path[2] == "templates" && m.Annotations["helm.sh/hook"] == "" {
			charts[i].owns = append(charts[i].owns, o.Name)
		}
	}
	return charts
}
