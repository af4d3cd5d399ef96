package cluster

import (
	"bytes"
	"context"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	managed "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// takeOverSpec makes crdpm the only manager of a CRD's spec. An apply cannot
// remove what another manager owns, such as the webhook into which an injector
// put its caBundle, or a short name that somebody added by hand.
func (e *Engine) takeOverSpec(ctx context.Context, def *definition) (*definition, error) {
	entries, changed, err := withSpecOwned(def.ManagedFields)
	if err != nil || !changed {
		return def, err
	}
	patch, err := jsonPatch(set("/metadata/resourceVersion", def.ResourceVersion), set("/metadata/managedFields", entries))
	if err != nil {
		return nil, err
	}
	return e.crds.Patch(ctx, def.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: fieldManager})
}

func withSpecOwned(entries []metav1.ManagedFieldsEntry) (result []metav1.ManagedFieldsEntry, changed bool, err error) {
	own := metav1.ManagedFieldsEntry{
		Manager:    fieldManager,
		Operation:  metav1.ManagedFieldsOperationApply,
		APIVersion: apiextensionsv1.SchemeGroupVersion.String(),
		FieldsType: "FieldsV1",
	}
	owned, spec := managed.NewSet(), managed.NewSet(managed.MakePathOrDie("spec"))
	for _, entry := range entries {
		fields, err := fieldsOf(&entry)
		if err != nil {
			return nil, false, err
		}
		if entry.Manager == own.Manager && entry.Operation == own.Operation {
			own, owned = entry, owned.Union(fields)
			continue
		}
		rest := fields.RecursiveDifference(spec)
		if taken := fields.Difference(rest); !taken.Empty() {
			owned, changed = owned.Union(taken), true
		}
		if rest.Empty() {
			continue
		}
		if err := setFields(&entry, rest); err != nil {
			return nil, false, err
		}
		result = append(result, entry)
	}
	err = setFields(&own, owned)
	return append(result, own), changed, err
}

func fieldsOf(entry *metav1.ManagedFieldsEntry) (*managed.Set, error) {
	fields := managed.NewSet()
	if entry.FieldsV1 == nil {
		return fields, nil
	}
	if err := fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())); err != nil {
		return nil, fmt.Errorf("reading the managedFields of %s: %w", entry.Manager, err)
	}
	return fields, nil
}

func setFields(entry *metav1.ManagedFieldsEntry, fields *managed.Set) error {
	data, err := fields.ToJSON()
	entry.FieldsV1 = metav1.NewFieldsV1(string(data))
	return err
}

// mergeFields adds the fields of one entry to another.
func mergeFields(into, from *metav1.ManagedFieldsEntry) error {
	a, err := fieldsOf(into)
	if err != nil {
		return err
	}
	b, err := fieldsOf(from)
	if err != nil {
		return err
	}
	return setFields(into, a.Union(b))
}
