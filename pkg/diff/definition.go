package diff

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/pkg/bundle"
)

type (
	spec    = apiextensionsv1.CustomResourceDefinitionSpec
	version = apiextensionsv1.CustomResourceDefinitionVersion
	props   = apiextensionsv1.JSONSchemaProps
)

func compareCRD(before, after *bundle.CRD) (c changes) {
	switch {
	case before == nil:
		c.add(Safe, CRDAdded, "the CRD is new")
	case after == nil && slices.ContainsFunc(before.Spec.Versions, func(v version) bool { return v.Served }):
		c.add(Breaking, CRDRemoved, "the CRD is gone")
	case after == nil:
		c.add(Risky, CRDRemoved, "the CRD is gone; it served no version, but may hold objects")
	case before.JSON == nil || !bytes.Equal(fromSpec(before.JSON), fromSpec(after.JSON)):
		old, now := defaulted(before.Spec), defaulted(after.Spec)
		c.compareNames(old, now)
		c.compareConversion(old.Conversion, now.Conversion)
		c.compareVersions(old, now)
		c.compareUnknown(before.JSON, after.JSON)
	}
	return c
}

// fromSpec drops what comes before the spec, since many publishers note the release there.
func fromSpec(manifest []byte) []byte {
	return manifest[max(bytes.Index(manifest, []byte(`"spec"`)), 0):]
}

func defaulted(s spec) *spec {
	s.Conversion = s.Conversion.DeepCopy()
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&s)
	return &s
}

func (c *changes) compareNames(old, now *spec) {
	if old.Scope != now.Scope {
		c.add(Breaking, ScopeChanged, "the scope changes from %s to %s, which an API server refuses", quote(old.Scope), quote(now.Scope))
	}
	for _, name := range [][3]string{
		{"group", old.Group, now.Group},
		{"kind", old.Names.Kind, now.Names.Kind},
		{"list kind", old.Names.ListKind, now.Names.ListKind},
		{"plural", old.Names.Plural, now.Names.Plural},
		{"singular", old.Names.Singular, now.Names.Singular},
	} {
		if name[1] != name[2] {
			c.add(Breaking, NamesChanged, "the %s changes from %s to %s", name[0], quote(name[1]), quote(name[2]))
		}
	}
	c.compareOffers(NamesChanged, "the short name", old.Names.ShortNames, now.Names.ShortNames)
	c.compareOffers(NamesChanged, "the category", old.Names.Categories, now.Names.Categories)
}

// compareOffers compares lists of things that clients may use.
func (c *changes) compareOffers(typ Type, what string, old, now []string) {
	for _, gone := range missing(old, now) {
		c.add(Breaking, typ, "%s %s is gone, so requests that use it fail", what, quote(gone))
	}
	for _, added := range missing(now, old) {
		c.add(Safe, typ, "%s %s is new", what, quote(added))
	}
}

func (c *changes) compareConversion(old, now *apiextensionsv1.CustomResourceConversion) {
	if old.Strategy != now.Strategy {
		c.add(Risky, ConversionChanged, "conversion changes from %s to %s, and with it how objects stored in another version are read",
			quote(old.Strategy), quote(now.Strategy))
		return
	}
	none := &apiextensionsv1.WebhookConversion{}
	a, b := cmp.Or(old.Webhook, none), cmp.Or(now.Webhook, none)
	if !slices.Equal(a.ConversionReviewVersions, b.ConversionReviewVersions) {
		c.add(Risky, ConversionChanged, "the conversion webhook is called with other versions of ConversionReview")
	}
	if !reflect.DeepEqual(a.ClientConfig, b.ClientConfig) {
		c.add(Risky, ConversionChanged, "the conversion webhook is reached differently")
	}
}
