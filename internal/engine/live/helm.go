package live

import (
	"bytes"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/manifest"
)

// ResourcePolicy is the annotation that tells Helm to keep an object. An upgrade heeds the live
// object's, and an uninstall only the one in the release's record.
const ResourcePolicy = "helm.sh/resource-policy"

// SaysKeep reports whether some annotations do, as an uninstall reads them.
func SaysKeep(annotations map[string]string) bool {
	return strings.EqualFold(strings.TrimSpace(annotations[ResourcePolicy]), "keep")
}

// A HelmRelease is one that an object's annotations name. Those outlast the release.
type HelmRelease struct {
	Namespace, Name string
	// Home is where Flux keeps the record, if that made the release.
	Home string
}

// HelmReleaseOf reports false for an object that was in no chart's templates. The
// namespace is empty if its annotation is lost, which does not stop the release from deleting the object.
func HelmReleaseOf(obj metav1.Object) (_ HelmRelease, ok bool) {
	marks := obj.GetAnnotations()
	r := HelmRelease{marks["meta.helm.sh/release-namespace"], marks["meta.helm.sh/release-name"], obj.GetLabels()["helm.toolkit.fluxcd.io/namespace"]}
	return r, r.Name != ""
}

func (r HelmRelease) String() string { return r.Namespace + "/" + r.Name }

// ByHelmRelease groups the objects that have one, in the order in which their releases first come.
func ByHelmRelease[T metav1.Object](objects []T) (releases []HelmRelease, of map[HelmRelease][]T) {
	of = map[HelmRelease][]T{}
	for _, obj := range objects {
		if r, ok := HelmReleaseOf(obj); ok {
			if of[r] = append(of[r], obj); len(of[r]) == 1 {
				releases = append(releases, r)
			}
		}
	}
	return releases, of
}

// A HelmRecord is the revision from which a release's next upgrade starts. That of a release which is not installed is zero.
type HelmRecord struct {
	Chart    string
	Manifest []byte
	// Later is the last revision, if that has failed or is under way. An uninstall goes by it.
	Later *HelmRecord
}

// A HelmHold is what a Helm release still does to a CRD that has its annotations. The worst is the least.
type HelmHold int

const (
	// HelmDeletes is also what is assumed where the release cannot be read.
	HelmDeletes HelmHold = iota
	// HelmWrites is for a CRD that the release's manifest has with the keep annotation.
	HelmWrites
	// HelmLetGo is for one that it no longer has.
	HelmLetGo
)

// Holds tells the worst that the release may do to each of some CRDs. It is nil if a manifest cannot be read.
func (r HelmRecord) Holds(names []string) map[string]HelmHold {
	const kind = "CustomResourceDefinition"
	holds := map[string]HelmHold{}
	for _, name := range names {
		holds[name] = HelmLetGo
	}
	if r.Later != nil {
		holds = r.Later.Holds(names)
	}
	if holds == nil || !bytes.Contains(r.Manifest, []byte(kind)) {
		return holds // A release may have no object at all.
	}
	objects, err := manifest.Parse(r.Chart, r.Manifest)
	if err != nil {
		return nil
	}
	for _, o := range objects {
		if before, asked := holds[o.Name]; asked && o.Kind == kind {
			var charted metav1.PartialObjectMetadata
			// An uninstall reads the annotations of each document, and not those of a list's items.
			if holds[o.Name] = HelmDeletes; !o.InList() && o.DecodeKnown(&charted) == nil && SaysKeep(charted.Annotations) {
				holds[o.Name] = min(before, HelmWrites)
			}
		}
	}
	return holds
}
