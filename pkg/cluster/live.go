package cluster

import (
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/crd"
	"github.com/crdpm/crdpm/pkg/release"
)

type definition = apiextensionsv1.CustomResourceDefinition

// A liveCRD is a CRD as a cluster has it, or would after some steps. Its
// definition is shared, and never modified.
type liveCRD struct {
	*definition
	marks marks

	summary func() *release.CRD
	// hashes holds the spec's hash for each subset of its versions that was asked about.
	hashes sync.Map
}

func newLiveCRD(def *definition, m marks) *liveCRD {
	return &liveCRD{definition: def, marks: m, summary: sync.OnceValue(func() *release.CRD {
		return new(crd.Summarize(def))
	})}
}

func (l *liveCRD) established() bool {
	return apihelpers.IsCRDConditionTrue(l.definition, apiextensionsv1.Established)
}

// hasSpecOf reports whether the spec is the published one, apart from versions
// that are kept from earlier releases and no longer served.
func (l *liveCRD) hasSpecOf(published *release.CRD) bool {
	spec := l.Spec
	spec.Versions = nil
	var names []string
	for _, v := range l.Spec.Versions {
		if slices.ContainsFunc(published.Versions, func(p release.APIVersion) bool { return p.Name == v.Name }) {
			spec.Versions, names = append(spec.Versions, v), append(names, v.Name)
		} else if v.Served || v.Storage {
			return false
		}
	}
	if len(spec.Versions) == len(l.Spec.Versions) {
		return l.summary().SpecHash == published.SpecHash
	}
	key := strings.Join(names, ",")
	hash, ok := l.hashes.Load(key)
	if !ok {
		hash = crd.Hash(spec)
		l.hashes.Store(key, hash)
	}
	return hash == published.SpecHash
}

// hasMetadataOf reports whether the publisher's labels and annotations are all there.
func (l *liveCRD) hasMetadataOf(published *release.CRD) bool {
	return includes(l.Labels, published.Labels) && includes(l.Annotations, published.Annotations)
}

// A view holds, by name, the CRDs that bear on a plan.
type view map[string]*liveCRD

// of returns the CRDs that an export manages, sorted by name.
func (v view) of(export string) []*liveCRD {
	var crds []*liveCRD
	for _, live := range v {
		if live.marks.export == export {
			crds = append(crds, live)
		}
	}
	slices.SortFunc(crds, func(a, b *liveCRD) int { return strings.Compare(a.Name, b.Name) })
	return crds
}
