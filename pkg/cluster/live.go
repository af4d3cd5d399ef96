package cluster

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdpm/crdpm/internal/convert/bridge"
	"github.com/crdpm/crdpm/internal/scan/fence"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/release"
)

type (
	definition = apiextensionsv1.CustomResourceDefinition
	apiVersion = apiextensionsv1.CustomResourceDefinitionVersion
)

// A liveCRD is a CRD as a cluster has it, or would after some steps. Its
// definitions are shared, and never modified.
type liveCRD struct {
	// definition has no fence and no bridge, so that neither is ever taken for a part of a release.
	*definition
	// stored is the definition with them. fenced, the paths of the fence, and bridge are nil if there is none.
	stored *definition
	fenced []string
	bridge *bridge.Bridge
	marks  marks
	// cached is set once the cache has the spec and the status.
	cached atomic.Bool

	summary func() *release.CRD
	// hashes holds the spec's hash for each subset of its versions that was asked about.
	hashes sync.Map
}

func newLiveCRD(def *definition, m marks) *liveCRD {
	l := &liveCRD{definition: new(*def), stored: def, marks: m}
	if l.bridge = bridge.Read(def); l.bridge != nil {
		l.definition = l.bridge.OldCRD()
	} else {
		l.Spec.Versions, l.fenced = fence.Lift(def.Spec.Versions)
	}
	l.summary = sync.OnceValue(func() *release.CRD { return new(crd.Summarize(l.definition)) })
	return l
}

// bridged reports whether the CRD is in the middle of a conversion.
func (l *liveCRD) bridged() bool { return l.bridge != nil || l.oneWay() }

// storage returns the version in which objects are stored now.
func (l *liveCRD) storage() string { return crd.Storage(&l.stored.Spec) }

// established reports whether the CRD serves its versions, and will go on doing so.
func (l *liveCRD) established() bool {
	return l.DeletionTimestamp == nil && apihelpers.IsCRDConditionTrue(l.definition, apiextensionsv1.Established)
}

// trouble says why a CRD that is stored cannot be used as its spec says, or is nil.
func (l *liveCRD) trouble() error {
	names := apihelpers.FindCRDCondition(l.definition, apiextensionsv1.NamesAccepted)
	switch {
	case l.ResourceVersion == "":
		return nil // It is only planned.
	case l.DeletionTimestamp != nil:
		return fmt.Errorf("CRD %s is being deleted; it can be installed again once it is gone", l.Name)
	case names != nil && names.Status == apiextensionsv1.ConditionFalse:
		return fmt.Errorf("the names of CRD %s are not accepted: %s", l.Name, names.Message)
	case !l.established() || !equality.Semantic.DeepEqual(l.Spec.Names, l.Status.AcceptedNames):
		return fmt.Errorf("CRD %s is %w", l.Name, errNotYetServed)
	}
	return nil
}

var errNotYetServed = errors.New("not established yet")

// hasSpecOf reports whether the spec is the published one, apart from versions
// that are kept from earlier releases and no longer served.
func (l *liveCRD) hasSpecOf(published *release.CRD) bool {
	spec := l.Spec
	spec.Versions = nil
	var names []string
	for _, v := range l.Spec.Versions {
		if slices.ContainsFunc(published.Versions, func(p release.APIVersion) bool { return p.Name == v.Name }) {
			spec.Versions = append(spec.Versions, v)
			names = append(names, v.Name)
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
