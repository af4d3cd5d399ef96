package schema

import (
	"context"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/apiserver/pkg/storage/names"
)

// Decode prunes and defaults obj as the API server does on receiving it, and
// returns the fields that it does not know. It fails for malformed metadata.
func (v *Version) Decode(obj Object) (unknown []string, _ *field.Error) {
	meta, found, unknown, err := objectmeta.GetObjectMetaWithOptions(obj, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err != nil {
		return nil, field.Invalid(field.NewPath("metadata"), field.OmitValueType{}, err.Error())
	}
	if !v.keepsAll {
		unknown = append(unknown, pruning.PruneWithOptions(obj, v.Structure, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
		defaulting.PruneNonNullableNullsWithoutDefaults(obj, v.Structure)
	}
	malformed, embedded := objectmeta.CoerceWithOptions(nil, obj, v.Structure, false,
		objectmeta.CoerceOptions{ReturnUnknownFieldPaths: true})
	if malformed != nil {
		return nil, malformed
	}
	if found {
		if err := objectmeta.SetObjectMeta(obj, meta); err != nil {
			return nil, field.InternalError(field.NewPath("metadata"), err)
		}
	}
	v.Default(obj)
	return append(unknown, embedded...), nil
}

// Write returns the verdict on storing a decoded object: over old, or anew if
// that is nil. As kubectl does, it supplies a namespace and a resourceVersion. It modifies both objects.
func (v *Version) Write(ctx context.Context, obj, old Object) (errs field.ErrorList, warnings []string) {
	s, now := v.strategy(), &unstructured.Unstructured{Object: obj}
	if !s.NamespaceScoped() {
		now.SetNamespace("")
	} else if now.GetNamespace() == "" {
		now.SetNamespace(metav1.NamespaceDefault)
	}
	rest.WipeObjectMetaSystemFields(now)
	if old == nil {
		if now.GetName() == "" && now.GetGenerateName() != "" {
			now.SetName(names.SimpleNameGenerator.GenerateName(now.GetGenerateName()))
		}
		s.PrepareForCreate(ctx, now)
		return s.Validate(ctx, now), s.WarningsOnCreate(ctx, now)
	}

	before := &unstructured.Unstructured{Object: old}
	rest.WipeObjectMetaSystemFields(before)
	before.SetNamespace(now.GetNamespace())
	for _, u := range []*unstructured.Unstructured{before, now} {
		u.SetResourceVersion("1")
		u.SetGeneration(1)
	}
	s.PrepareForUpdate(ctx, now, before)
	return s.ValidateUpdate(ctx, now, before), s.WarningsOnUpdate(ctx, now, before)
}
