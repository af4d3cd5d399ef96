// Package validate gives the API server's verdict on manifests, with no server.
package validate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/internal/text/suggest"
	"github.com/crdpm/crdpm/pkg/bundle"
)

// A Catalog is the kinds that objects are validated against. The zero Catalog is empty.
type Catalog struct {
	// IsApplier, if set, has each object judged as a server-side apply by the field managers that it picks.
	IsApplier func(manager string) bool

	groups map[string]map[string]*kind
}

type kind struct {
	*apiextensionsv1.CustomResourceDefinition
	source string
	// served compile on first use, and then never again.
	served map[string]func() (*schema.Version, error)
}

// Add adds the CRDs of a source, which errors name.
func (c *Catalog) Add(source string, crds []bundle.CRD) error {
	for _, published := range crds {
		def := published.DeepCopy()
		apiextensionsv1.SetDefaults_CustomResourceDefinition(def)
		group, name := def.Spec.Group, def.Spec.Names.Kind
		if known := c.groups[group][name]; known != nil && crd.Hash(known.Spec) != crd.Hash(def.Spec) {
			return fmt.Errorf("%s and %s both define %s.%s, and differ: a cluster has only one of them", known.source, source, name, group)
		}
		k := &kind{def, source, map[string]func() (*schema.Version, error){}}
		for _, v := range def.Spec.Versions {
			if v.Served {
				k.served[v.Name] = sync.OnceValues(func() (*schema.Version, error) { return schema.Compile(def, v.Name) })
			}
		}
		if c.groups == nil {
			c.groups = map[string]map[string]*kind{}
		}
		if c.groups[group] == nil {
			c.groups[group] = map[string]*kind{}
		}
		c.groups[group][name] = k
	}
	return nil
}

// unserved says why a cluster with the catalog has no such kind in a group of it, and under which key.
func (c *Catalog) unserved(gvk runtimeschema.GroupVersionKind) (key, reason string) {
	k := c.groups[gvk.Group][gvk.Kind]
	switch {
	case k == nil:
		return "kind", fmt.Sprintf("%s has no kind %s%s",
			gvk.Group, gvk.Kind, suggest.Hint(gvk.Kind, slices.Sorted(maps.Keys(c.groups[gvk.Group]))))
	case len(k.served) == 0:
		return "apiVersion", fmt.Sprintf("no version of %s is served", gvk.Kind)
	case k.served[gvk.Version] == nil:
		return "apiVersion", fmt.Sprintf("%s is not served as %q, only as %s",
			gvk.Kind, gvk.Version, strings.Join(slices.Sorted(maps.Keys(k.served)), ", "))
	}
	return "", ""
}

// meant returns the group that an object of a foreign one may be meant to have, or "".
func (c *Catalog) meant(gvk runtimeschema.GroupVersionKind) string {
	var groups []string
	for _, group := range slices.Sorted(maps.Keys(c.groups)) {
		if c.groups[group][gvk.Kind] != nil {
			groups = append(groups, group)
		}
	}
	near, _ := suggest.Nearest(gvk.Group, groups)
	return near
}

// deprecation returns the warning that a server sends for a version, or "".
func (k *kind) deprecation(version string) string {
	switch v := crd.Version(&k.Spec, version); {
	case !v.Deprecated:
		return ""
	case v.DeprecationWarning != nil:
		return *v.DeprecationWarning
	default:
		return fmt.Sprintf("%s/%s %s is deprecated", k.Spec.Group, version, k.Spec.Names.Kind)
	}
}
