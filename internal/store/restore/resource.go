package restore

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/schema/crd"
)

// A resource is a CRD as the cluster has it now.
type resource struct {
	kind       runtimeschema.GroupKind
	namespaced bool
	// converts is whether a webhook converts. If none does, versions differ only in what they prune.
	converts bool
	versions []*version
	storage  *version
}

type version struct {
	*schema.Version
	served bool
	client dynamic.NamespaceableResourceInterface
}

func newResource(def *apiextensionsv1.CustomResourceDefinition, objects dynamic.Interface) (*resource, error) {
	r := &resource{
		kind:       runtimeschema.GroupKind{Group: def.Spec.Group, Kind: def.Spec.Names.Kind},
		namespaced: def.Spec.Scope == apiextensionsv1.NamespaceScoped,
		converts:   crd.ConvertsByWebhook(&def.Spec),
	}
	for _, v := range def.Spec.Versions {
		compiled, err := schema.Compile(def, v.Name)
		if err != nil {
			return nil, err
		}
		client := objects.Resource(runtimeschema.GroupVersionResource{
			Group:    def.Spec.Group,
			Version:  v.Name,
			Resource: def.Spec.Names.Plural,
		})
		r.versions = append(r.versions, &version{compiled, v.Served, client})
		if v.Storage {
			r.storage = r.versions[len(r.versions)-1]
		}
	}
	return r, nil
}

// served returns the version of that apiVersion, or nil if it is not served.
func (r *resource) served(apiVersion string) *version {
	if i := slices.IndexFunc(r.versions, func(v *version) bool { return v.served && v.APIVersion == apiVersion }); i >= 0 {
		return r.versions[i]
	}
	return nil
}

// window returns the version that shows the most of an object, in the shape in which it was saved.
func (r *resource) window(o *object) (*version, error) {
	own := r.served(o.GetAPIVersion())
	switch {
	case o.GroupVersionKind().GroupKind() != r.kind || r.namespaced != (o.GetNamespace() != ""):
		return nil, obstacle{fmt.Errorf("its group, kind or scope is not that of the CRD, which defines %s", r.kind)}
	case r.converts && own == nil:
		return nil, obstacle{fmt.Errorf("it was saved as %s, which is no longer served, and only the CRD's webhook can convert it",
			o.GetAPIVersion())}
	case !r.converts && r.storage.served:
		return r.storage, nil
	case own != nil:
		return own, nil
	}
	if i := slices.IndexFunc(r.versions, func(v *version) bool { return v.served }); i >= 0 {
		return r.versions[i], nil
	}
	return nil, obstacle{errors.New("its CRD serves no version")}
}

// kept returns what is left of c once it is stored, and read through a version.
func (r *resource) kept(through *version, c content) content {
	c = runtime.DeepCopyJSON(c)
	for _, v := range r.passed(through) {
		_ = v.Prune(c) // The server tells of a malformed embedded resource, when it is written.
	}
	return c
}

// defaulted returns c as a read through a version would give it.
func (r *resource) defaulted(through *version, c content) content {
	c = runtime.DeepCopyJSON(c)
	for _, v := range r.passed(through) {
		v.Default(c)
	}
	return r.kept(through, c)
}

// passed returns the versions whose schemas are known to act on a write.
func (r *resource) passed(through *version) []*version {
	if r.converts || through == r.storage {
		return []*version{through}
	}
	return []*version{through, r.storage}
}

// split parts what a write of the object sets from what only its status subresource does.
func (v *version) split(c content) (body, status content) {
	body, status = maps.Clone(c), content{}
	if value, ok := c["status"]; ok && v.HasStatus() {
		delete(body, "status")
		status["status"] = value
	}
	return body, status
}
