package schema

import (
	"bytes"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/controller/openapi/builder"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/managedfields"
	managed "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/merge"
	"sigs.k8s.io/structured-merge-diff/v6/typed"
)

// Apply returns what a forced server-side apply of a manifest makes of an object, which may be nil, before that is
// validated. The applier is taken to be each of the object's field managers that isApplier picks. Unlike
// any other write, an apply keeps what only others have set, and prunes no null. It fails where either object has a value of the wrong type.
func (v *Version) Apply(manifest, old Object, isApplier func(manager string) bool) (Object, error) {
	if old != nil {
		var err error
		if manifest, err = v.merge(manifest, &unstructured.Unstructured{Object: old}, isApplier); err != nil {
			return nil, err
		}
	}
	applied := runtime.DeepCopyJSON(manifest)
	v.Default(applied)
	return applied, nil
}

func (v *Version) merge(manifest Object, old *unstructured.Unstructured, isApplier func(string) bool) (Object, error) {
	const applier, others = "applier", "others"
	owned := map[bool]*managed.Set{true: managed.NewSet(), false: managed.NewSet()}
	for _, entry := range old.GetManagedFields() {
		fields, applies := managed.NewSet(), entry.Subresource == "" && isApplier(entry.Manager)
		if entry.FieldsV1 != nil {
			if err := fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())); err != nil {
				return nil, err
			}
		}
		owned[applies] = owned[applies].Union(fields)
	}
	types, err := v.types()
	if err != nil {
		return nil, err
	}
	stored, err := types.ObjectToTyped(old, typed.AllowDuplicates)
	if err != nil {
		return nil, err
	}
	given, err := types.ObjectToTyped(&unstructured.Unstructured{Object: manifest})
	if err != nil {
		return nil, err
	}
	version := managed.APIVersion(v.APIVersion)
	managers := managed.ManagedFields{applier: managed.NewVersionedSet(owned[true], version, true), others: managed.NewVersionedSet(owned[false], version, false)}
	updater := (&merge.UpdaterBuilder{Converter: oneVersion{}, ReturnInputOnNoop: true}).BuildUpdater()
	merged, _, err := updater.Apply(stored, given, version, managers, applier, true)
	if err != nil {
		return nil, err
	}
	return merged.AsValue().Unstructured().(Object), nil
}

// typesOf returns the types by which the API server merges objects of a version.
func typesOf(def *apiextensionsv1.CustomResourceDefinition, name string) (managedfields.TypeConverter, error) {
	document, err := builder.BuildOpenAPIV3(def, name, builder.Options{StripValueValidation: true, StripNullable: true})
	if err != nil {
		return nil, err
	}
	return managedfields.NewTypeConverter(document.Components.Schemas, def.Spec.PreserveUnknownFields)
}

// oneVersion converts nothing: all managers are taken to have written through the same version.
type oneVersion struct{}

func (oneVersion) Convert(value *typed.TypedValue, _ managed.APIVersion) (*typed.TypedValue, error) {
	return value, nil
}

func (oneVersion) IsMissingVersionError(error) bool { return false }
