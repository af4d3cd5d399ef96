package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/pkg/release"
)

// ExportLabel is on every CRD that the engine manages, and names its export.
const ExportLabel = "crdpm.dev/export"

const (
	versionAnnotation  = "crdpm.dev/version"
	channelAnnotation  = "crdpm.dev/channel"
	digestAnnotation   = "crdpm.dev/digest"
	revisionAnnotation = "crdpm.dev/revision"
	formatAnnotation   = "crdpm.dev/format"
	// retiredAnnotation lists versions that stopped being served, until no object's managedFields name them.
	retiredAnnotation = "crdpm.dev/retired"
	// retiredBridge is listed there too, until no object has a trace of its conversion.
	retiredBridge = "(bridge)"

	// marksFormat is the version of these marks and of what they mean.
	marksFormat = "1"
)

// marks are all that the engine records in a cluster: which release wrote a CRD.
type marks struct {
	export string
	release.ID
	digest string
	// revision counts the export's plans, and so tells the later of two writes.
	revision int
	guarded  bool
}

// readMarks returns the zero marks for a CRD that is not managed. It fails
// rather than guess at a version, which is a floor.
func readMarks(crd *metav1.ObjectMeta) (m marks, err error) {
	if m.export = crd.Labels[ExportLabel]; m.export == "" {
		return marks{}, nil
	}
	if format := cmp.Or(crd.Annotations[formatAnnotation], marksFormat); format != marksFormat {
		return m, fmt.Errorf("CRD %s was marked in format %q by a newer crdpm: upgrade this one", crd.Name, format)
	}
	if m.Version, err = release.ParseVersion(crd.Annotations[versionAnnotation]); err != nil {
		return m, fmt.Errorf("CRD %s: set the annotation %s to the release that is installed: %w", crd.Name, versionAnnotation, err)
	}
	if m.Channel, err = release.ParseChannel(crd.Annotations[channelAnnotation]); err != nil {
		return m, fmt.Errorf("CRD %s: set the annotation %s to the channel that is installed: %w", crd.Name, channelAnnotation, err)
	}
	m.digest, m.guarded = crd.Annotations[digestAnnotation], crd.Labels[guard.Label] == "true"
	m.revision, _ = strconv.Atoi(crd.Annotations[revisionAnnotation]) // Without one, it counts as the oldest write.
	return m, nil
}

// on returns the metadata of a published CRD with the marks added.
func (m marks) on(published *metav1.ObjectMeta) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name:   published.Name,
		Labels: overlay(published.Labels, map[string]string{ExportLabel: m.export, guard.Label: strconv.FormatBool(m.guarded)}),
		Annotations: overlay(published.Annotations, map[string]string{
			formatAnnotation:   marksFormat,
			versionAnnotation:  m.Version.String(),
			channelAnnotation:  string(m.Channel),
			digestAnnotation:   m.digest,
			revisionAnnotation: strconv.Itoa(m.revision),
		}),
	}
}

// carry reports whether the marks are those of the candidate.
func (m marks) carry(c *release.Candidate) bool { return m.ID == c.ID && m.digest == c.Digest }

func overlay(base, top map[string]string) map[string]string {
	merged := make(map[string]string, len(base)+len(top))
	maps.Copy(merged, base)
	maps.Copy(merged, top)
	return merged
}

// includes reports whether all has every entry of some.
func includes(all, some map[string]string) bool {
	for key, want := range some {
		if got, ok := all[key]; !ok || got != want {
			return false
		}
	}
	return true
}
