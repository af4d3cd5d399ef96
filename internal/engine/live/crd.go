// Package live is what a cluster holds, as values: its CRDs, their marks, which
// release each is from, who installed it, and what is written over it. It has no client and no clock.
package live

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/convert/bridge"
	"github.com/crdpm/crdpm/internal/scan/fence"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/release"
)

type (
	// A Definition is a CustomResourceDefinition.
	Definition = apiextensionsv1.CustomResourceDefinition
	// An APIVersion is one version of a Definition.
	APIVersion = apiextensionsv1.CustomResourceDefinitionVersion
)

// ErrStale means that a CRD, or its objects, are no longer what a plan was
// checked against. Nothing has been written over, and a new plan carries on from there.
var ErrStale = errors.New("was changed by someone else meanwhile")

// Stale returns ErrStale about one CRD.
func Stale(name string) error { return fmt.Errorf("CRD %s %w", name, ErrStale) }

// ErrNotEstablished is the trouble of a CRD that needs only a moment.
var ErrNotEstablished = errors.New("not established yet")

// A CRD is one as a cluster has it, or would after some steps. It is shared, and never modified.
type CRD struct {
	// Definition has no fence and no bridge, so that neither is ever taken for a part of a release.
	*Definition
	// Stored is the definition with them.
	Stored *Definition
	// Fenced are the paths of the fence. It and Bridge are nil where there is none.
	Fenced []string
	Bridge *bridge.Bridge
	Marks  Marks

	summary func() *release.CRD
	// hashes holds the spec's hash for each subset of its versions that was asked about.
	hashes sync.Map
}

// New returns the CRD that is stored as def.
func New(def *Definition, m Marks) *CRD {
	c := &CRD{Definition: new(*def), Stored: def, Marks: m}
	if c.Bridge = bridge.Read(def); c.Bridge != nil {
		c.Definition = c.Bridge.OldCRD()
	} else {
		c.Spec.Versions, c.Fenced = fence.Lift(def.Spec.Versions)
	}
	c.summary = sync.OnceValue(func() *release.CRD { return new(crd.Summarize(c.Definition)) })
	return c
}

// Summary returns what the solver knows of the CRD.
func (c *CRD) Summary() *release.CRD { return c.summary() }

// Version returns an API version, or nil.
func (c *CRD) Version(name string) *APIVersion { return crd.Version(&c.Spec, name) }

// Storage returns the storage version, apart from any bridge.
func (c *CRD) Storage() *APIVersion { return c.Version(crd.Storage(&c.Spec)) }

// Webhook returns where the conversion webhook is, or nil.
func (c *CRD) Webhook() *apiextensionsv1.WebhookClientConfig { return crd.Webhook(&c.Spec) }

// ServesOld reports whether that is the controller's webhook.
func (c *CRD) ServesOld() bool { return convert.ServesOld(c.Definition) }

// Converting reports whether the CRD is a bridge, of either format.
func (c *CRD) Converting() bool { return c.Bridge != nil || c.IsOneWayBridge() }

// Planned reports whether the CRD is only what an earlier step would write.
func (c *CRD) Planned() bool { return c.ResourceVersion == "" }

// Established reports whether the CRD serves its versions, and will go on doing so.
func (c *CRD) Established() bool {
	return c.DeletionTimestamp == nil && apihelpers.IsCRDConditionTrue(c.Definition, apiextensionsv1.Established)
}

// Trouble says why a CRD that is stored cannot be used as its spec says, or is nil.
func (c *CRD) Trouble() error {
	switch names := apihelpers.FindCRDCondition(c.Definition, apiextensionsv1.NamesAccepted); {
	case c.Planned():
	case c.DeletionTimestamp != nil:
		return fmt.Errorf("CRD %s is being deleted; it can be installed again once it is gone", c.Name)
	case names != nil && names.Status == apiextensionsv1.ConditionFalse:
		return fmt.Errorf("the names of CRD %s are not accepted: %s", c.Name, names.Message)
	case !c.Established() || !equality.Semantic.DeepEqual(c.Spec.Names, c.Status.AcceptedNames):
		return fmt.Errorf("CRD %s is %w", c.Name, ErrNotEstablished)
	}
	return nil
}

// Unchanged reports whether all that a plan rests on is the same in two sightings of a CRD. Either may be nil.
func Unchanged(before, now *CRD) bool {
	if before == nil || now == nil {
		return before == now
	}
	return before.UID == now.UID && before.Generation == now.Generation && before.Marks == now.Marks &&
		before.Annotations[RetiredAnnotation] == now.Annotations[RetiredAnnotation]
}

// HasSpecOf reports whether the spec is the published one, apart from versions
// that are kept from earlier releases and no longer served.
func (c *CRD) HasSpecOf(published *release.CRD) bool {
	spec := c.Spec
	spec.Versions = nil
	var names []string
	for _, v := range c.Spec.Versions {
		if published.Version(v.Name) != nil {
			spec.Versions, names = append(spec.Versions, v), append(names, v.Name)
		} else if v.Served || v.Storage {
			return false
		}
	}
	if len(spec.Versions) == len(c.Spec.Versions) {
		return c.Summary().SpecHash == published.SpecHash
	}
	key := strings.Join(names, ",")
	hash, ok := c.hashes.Load(key)
	if !ok {
		hash = crd.Hash(spec)
		c.hashes.Store(key, hash)
	}
	return hash == published.SpecHash
}

// SameSpec reports whether two CRDs serve and convert alike.
func SameSpec(a, b *CRD) bool {
	return a.Summary().SpecHash == b.Summary().SpecHash && equality.Semantic.DeepEqual(a.Webhook(), b.Webhook()) &&
		a.Annotations[convert.ServedAnnotation] == b.Annotations[convert.ServedAnnotation]
}

// LosslessVersion returns a served version through which a write prunes no more
// than the storage version does, or "" if there is none.
func (c *CRD) LosslessVersion() string {
	storage := c.Storage()
	if storage.Served {
		return storage.Name
	}
	loses := func(change diff.Change) bool { return change.Severity != diff.Safe && change.Type.AltersData() }
	for i := range c.Spec.Versions {
		if v := &c.Spec.Versions[i]; v.Served && (c.Webhook() != nil || !slices.ContainsFunc(diff.CompareVersions(storage, v), loses)) {
			return v.Name
		}
	}
	return ""
}
