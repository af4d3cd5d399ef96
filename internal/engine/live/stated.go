package live

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/pkg/release"
)

// A Statement is a release that a CRD's annotations or labels name. Only those of one Series can be compared.
type Statement struct {
	Series  string
	Version release.Version
}

// The labels in which any application or chart tells its version.
const (
	AppVersionLabel = "app.kubernetes.io/version"
	ChartLabel      = "helm.sh/chart"
)

// generatorAnnotation has the version of the tool that wrote the manifest.
const generatorAnnotation = "controller-gen.kubebuilder.io/version"

var chartAndVersion = regexp.MustCompile(`^(.+?)-(v?\d+\.\d+\.\d+.*)$`)

// SplitChart parses Helm's label, in which a + is written _.
func SplitChart(label string) (name, version string) {
	if parts := chartAndVersion.FindStringSubmatch(label); parts != nil {
		return parts[1], strings.ReplaceAll(parts[2], "_", "+")
	}
	return label, ""
}

// StatedRelease returns what the publisher says of a CRD: in a key of its own for
// the version, or else in the labels that applications and charts have. It is zero where nothing does.
func (c *CRD) StatedRelease() Statement {
	for _, all := range []map[string]string{c.Annotations, c.Labels} {
		for _, key := range slices.Sorted(maps.Keys(all)) {
			name := path.Base(key)
			if name != "version" && name != "bundle-version" && name != "release-version" ||
				key == generatorAnnotation || key == AppVersionLabel || strings.HasPrefix(key, OwnExport+"/") {
				continue
			}
			if v, err := release.ParseVersion(all[key]); err == nil {
				return Statement{key, v}
			}
		}
	}
	// Several projects may share an API group, and these labels.
	chart, chartVersion := SplitChart(c.Labels[ChartLabel])
	if v, err := release.ParseVersion(c.Labels[AppVersionLabel]); err == nil {
		return Statement{"application " + cmp.Or(c.Labels["app.kubernetes.io/part-of"], c.Labels["app.kubernetes.io/name"], chart), v}
	}
	if v, err := release.ParseVersion(chartVersion); err == nil {
		return Statement{"chart " + chart, v}
	}
	return Statement{}
}
