package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdpm/crdpm/internal/engine/live"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

// A shift is a change of release, as one label or annotation tells it.
type shift struct {
	key      string
	from, to release.Version
}

func downgrade(current *live.CRD, manifest *live.Definition) []plan.Finding {
	s, told := shiftOf(current, &manifest.ObjectMeta)
	if !told || s.to.Compare(s.from) >= 0 {
		return nil
	}
	return []plan.Finding{plan.Subject{CRD: current.Name}.Block(v1alpha1.FindingDowngrade,
		"%s would go back from %s to %s, by its %s. Leave it out of these manifests, or use a release that is at least %[2]s.", current.Name, s.from, s.to, s.key)}
}

func notes(of *metav1.ObjectMeta) labels.Set { return labels.Merge(of.Labels, of.Annotations) }

// shiftOf goes by the publisher's own note first. Those of an application or a chart count
// only where it is the same one, since many put their own labels on the CRDs of others.
func shiftOf(current *live.CRD, manifest *metav1.ObjectMeta) (shift, bool) {
	had, has := notes(&current.ObjectMeta), notes(manifest)
	var pairs [][3]string
	for _, key := range slices.Sorted(maps.Keys(has)) {
		// A generator's version says nothing of the API's.
		if strings.HasSuffix(strings.ToLower(key), "version") && key != live.AppVersionLabel && !strings.Contains(key, "controller-gen") {
			pairs = append(pairs, [3]string{key, cmp.Or(had[key], current.Marks.Version.String()), has[key]})
		}
	}
	hadChart, hadVersion := live.SplitChart(had[live.ChartLabel])
	hasChart, hasVersion := live.SplitChart(has[live.ChartLabel])
	same := func(a, b string) bool { return a == b || a == "" || b == "" }
	if same(hadChart, hasChart) && same(had["app.kubernetes.io/name"], has["app.kubernetes.io/name"]) {
		pairs = append(pairs, [3]string{live.AppVersionLabel, had[live.AppVersionLabel], has[live.AppVersionLabel]},
			[3]string{live.ChartLabel, hadVersion, hasVersion})
	}
	for _, pair := range pairs {
		from, fromErr := release.ParseVersion(pair[1])
		if to, err := release.ParseVersion(pair[2]); err == nil && fromErr == nil {
			return shift{pair[0], from, to}, true
		}
	}
	return shift{}, false
}
