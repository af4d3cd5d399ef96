package bridge

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/schema"
)

const (
	// Field holds an object's old form, at its root. Only a bridge declares it,
	// so the release's CRD hides it with no further write.
	Field = "crdpmUndo"
	// UndoAnnotation holds it instead, where the bridge annotates.
	UndoAnnotation = "crdpm.dev/undo"
	// DoubtAnnotation is on an object that is in doubt, until its owner has checked it.
	DoubtAnnotation = "crdpm.dev/in-doubt"
)

// An undo is all that a conversion changes of an object, as it was.
type undo struct {
	Content       schema.Object               `json:"content"`
	ManagedFields []metav1.ManagedFieldsEntry `json:"managedFields,omitempty"`
}

// Forms gets objects from one form into the other, under one bridge. It is safe for concurrent use.
type Forms struct {
	State
	// Old prunes and defaults as the old CRD did.
	Old *schema.Version
}

// Forms returns those of the bridge as it is now.
func (b *Bridge) Forms() (*Forms, error) {
	all := convert.Union(b.old, nil, b.Through, nil)
	def := *b.old
	def.Spec.Versions = []version{{Name: b.Through, Schema: &apiextensionsv1.CustomResourceValidation{OpenAPIV3Schema: all}}}
	old, err := schema.Compile(&def, b.Through)
	return &Forms{b.State, old}, err
}

// prefix starts an undo, so that one which was left by another bridge, or copied from another object, is none.
func (f *Forms) prefix(obj *unstructured.Unstructured) string {
	return fmt.Sprint(f.ID, " ", obj.GetUID(), " ")
}

// Original returns an object as the old CRD served it, given the one that the
// door serves. It also reports whether that has been written under the bridge.
func (f *Forms) Original(stored *unstructured.Unstructured) (_ *unstructured.Unstructured, written bool, _ error) {
	original := stored.DeepCopy()
	original.SetAPIVersion(f.Old.APIVersion)
	Strip(original)
	carried := Undos(stored)
	i := slices.IndexFunc(carried, func(s string) bool { return strings.HasPrefix(s, f.prefix(stored)) })
	if i < 0 {
		_ = f.Old.Prune(original.Object) // The server has read it.
		f.Old.Default(original.Object)
		if NamesDoor(original) {
			original.SetManagedFields(slices.DeleteFunc(original.GetManagedFields(), isOfDoor))
		}
		return original, false, nil
	}
	var u undo
	if err := unpack(strings.TrimPrefix(carried[i], f.prefix(stored)), &u); err != nil {
		return nil, true, fmt.Errorf("the old form that %s carries is damaged: %w", schema.NameOf(stored.Object), err)
	}
	for key := range schema.Content(original.Object) {
		delete(original.Object, key)
	}
	maps.Copy(original.Object, u.Content)
	original.SetManagedFields(u.ManagedFields)
	return original, true, nil
}

// InDoubt reports whether an object that carries no old form may have been converted
// all the same: a client's write during a breach drops that form, and whatever has moved.
func (f *Forms) InDoubt(obj *unstructured.Unstructured) bool {
	order, _ := resourceversion.CompareResourceVersion(obj.GetResourceVersion(), f.Since) // What cannot be compared is in doubt.
	return f.Breached && order >= 0
}

// Carrying returns a copy of obj that carries the original.
func (f *Forms) Carrying(obj, original *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	packed, err := pack(undo{schema.Content(original.Object), original.GetManagedFields()})
	carrying := runtime.DeepCopyJSON(obj.Object)
	at := []string{Field}
	if f.Annotates {
		at = []string{"metadata", "annotations", UndoAnnotation}
	}
	if err == nil {
		err = unstructured.SetNestedField(carrying, f.prefix(original)+packed, at...)
	}
	return &unstructured.Unstructured{Object: carrying}, err
}

// NamesDoor reports whether an object's managedFields do. That would break every apply, once the door is gone.
func NamesDoor(obj *unstructured.Unstructured) bool {
	return slices.ContainsFunc(obj.GetManagedFields(), isOfDoor)
}

func isOfDoor(entry metav1.ManagedFieldsEntry) bool { return isDoor(path.Base(entry.APIVersion)) }

// Undos returns the old forms that an object carries, of whichever bridge.
func Undos(obj *unstructured.Unstructured) []string {
	field, _ := obj.Object[Field].(string)
	return slices.DeleteFunc([]string{field, obj.GetAnnotations()[UndoAnnotation]}, func(s string) bool { return s == "" })
}

// Strip removes them.
func Strip(obj *unstructured.Unstructured) {
	delete(obj.Object, Field)
	unstructured.RemoveNestedField(obj.Object, "metadata", "annotations", UndoAnnotation)
	if len(obj.GetAnnotations()) == 0 {
		obj.SetAnnotations(nil)
	}
}
