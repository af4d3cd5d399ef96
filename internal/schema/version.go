package schema

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apiextensions-apiserver/pkg/crdserverscheme"
	"k8s.io/apiextensions-apiserver/pkg/registry/customresource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"

	"github.com/crdpm/crdpm/internal/schema/crd"
)

// A Version is one API version of a CRD, compiled. It is safe for concurrent use.
type Version struct {
	// APIVersion is group/version.
	APIVersion string
	Structure  *structural.Structural

	// keepsAll is set where the CRD has spec.preserveUnknownFields, which turns pruning off whatever the schema says.
	keepsAll bool
	// strategy and status are compiled on first use: their CEL is costly, and pruning needs none.
	strategy       func() strategy
	status         func() *statusValidator
	hasTransitions func() bool
	types          func() (managedfields.TypeConverter, error)
}

var errNoSchema = errors.New("it has no schema")

type strategy interface {
	rest.RESTCreateStrategy
	rest.RESTUpdateStrategy
}

// Compile compiles the named version of a CRD.
func Compile(def *apiextensionsv1.CustomResourceDefinition, name string) (_ *Version, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("version %s of CRD %s: %w", name, def.Name, err)
		}
	}()
	version := crd.Version(&def.Spec, name)
	props := crd.Schema(version, nil)
	if props == nil {
		if version == nil || !def.Spec.PreserveUnknownFields {
			return nil, errNoSchema
		}
		props = &apiextensionsv1.JSONSchemaProps{Type: "object"}
	}
	internal, structure, err := convert(props)
	if err != nil {
		return nil, err
	}
	if err := defaulting.PruneDefaults(structure); err != nil {
		return nil, err
	}
	openAPI, _, err := validation.NewSchemaValidator(internal)
	if err != nil {
		return nil, err
	}
	var subresources apiextensions.CustomResourceSubresources
	if version.Subresources != nil {
		if err := apiextensionsv1.Convert_v1_CustomResourceSubresources_To_apiextensions_CustomResourceSubresources(version.Subresources, &subresources, nil); err != nil {
			return nil, err
		}
	}

	kind := runtimeschema.GroupVersionKind{Group: def.Spec.Group, Version: name, Kind: def.Spec.Names.Kind}
	v := &Version{APIVersion: kind.GroupVersion().String(), Structure: structure, keepsAll: def.Spec.PreserveUnknownFields}
	v.strategy = sync.OnceValue(func() strategy {
		return customresource.NewStrategy(crdserverscheme.NewUnstructuredObjectTyper(), def.Spec.Scope == apiextensionsv1.NamespaceScoped,
			kind, openAPI, nil, structure, subresources.Status, subresources.Scale, nil)
	})
	v.hasTransitions = sync.OnceValue(func() bool { return strings.Contains(props.String(), "oldSelf") })
	v.types = sync.OnceValues(func() (managedfields.TypeConverter, error) { return typesOf(def, name) })
	if subresources.Status != nil {
		v.status = sync.OnceValue(func() *statusValidator { return newStatusValidator(internal, structure) })
	}
	return v, nil
}

// HasTransitions reports whether a rule may speak of updates. It errs towards true.
func (v *Version) HasTransitions() bool { return v.hasTransitions() }

// Prune removes from obj what the version does not keep. It fails where an
// embedded resource is malformed, as a read or a write of the object would.
func (v *Version) Prune(obj Object) *field.Error {
	if !v.keepsAll {
		pruning.Prune(obj, v.Structure, true)
		defaulting.PruneNonNullableNullsWithoutDefaults(obj, v.Structure)
	}
	return objectmeta.Coerce(nil, obj, v.Structure, false, false)
}

// Default fills the version's defaults into obj.
func (v *Version) Default(obj Object) { defaulting.Default(obj, v.Structure) }

// Validate returns why obj, pruned and defaulted, could not be created.
func (v *Version) Validate(ctx context.Context, obj Object) field.ErrorList {
	return v.strategy().Validate(ctx, &unstructured.Unstructured{Object: obj})
}

// ValidateUpdate returns why old could not be updated to obj, ratcheting included.
func (v *Version) ValidateUpdate(ctx context.Context, obj, old Object) field.ErrorList {
	return v.strategy().ValidateUpdate(ctx, &unstructured.Unstructured{Object: obj}, &unstructured.Unstructured{Object: old})
}
