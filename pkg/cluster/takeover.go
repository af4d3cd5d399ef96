package cluster

import (
	"bytes"
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	managed "sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// takeOver makes crdpm the only manager of a CRD's spec. An apply cannot remove
// what another manager owns, such as the webhook into which an injector put its
// caBundle, or a short name that somebody added by hand.
//
// It also ends the last installer's hold on a CRD that is being adopted: its
// field manager, what kubectl remembers, and an owner whose deletion would take the CRD along.
func (e *Engine) takeOver(ctx context.Context, live *liveCRD) (*definition, error) {
	entries, changed, err := withSpecOwned(live)
	if err != nil || !changed {
		return live.definition, err
	}
	patch := metadataPatch{ResourceVersion: live.ResourceVersion, ManagedFields: entries}
	if live.foreign() {
		patch.Annotations = map[string]*string{corev1.LastAppliedConfigAnnotation: nil}
		patch.OwnerReferences = []metav1.OwnerReference{}
	}
	return e.patchMetadata(ctx, live.Name, patch)
}

func withSpecOwned(live *liveCRD) (result []metav1.ManagedFieldsEntry, changed bool, err error) {
	adopting := live.foreign()
	own := metav1.ManagedFieldsEntry{
		Manager:    fieldManager,
		Operation:  metav1.ManagedFieldsOperationApply,
		APIVersion: apiextensionsv1.SchemeGroupVersion.String(),
		FieldsType: "FieldsV1",
	}
	owned, spec := managed.NewSet(), managed.NewSet(managed.MakePathOrDie("spec"))
	for _, entry := range live.ManagedFields {
		fields, err := fieldsOf(&entry)
		if err != nil {
			return nil, false, err
		}
		if entry.Manager == own.Manager && entry.Operation == own.Operation {
			own, owned = entry, owned.Union(fields)
			continue
		}
		rest := fields.RecursiveDifference(spec)
		if entry.Manager == own.Manager && entry.Subresource == "" {
			rest = managed.NewSet() // What the engine patched, it may later have to remove by an apply.
		}
		if taken := fields.Difference(rest); !taken.Empty() {
			owned, changed = owned.Union(taken), true
		}
		if rest.Empty() || adopting && isInstaller(&entry) {
			continue
		}
		if err := setFields(&entry, rest); err != nil {
			return nil, false, err
		}
		result = append(result, entry)
	}
	if unclaimed := optionalFields(&live.Spec).Difference(owned); !unclaimed.Empty() {
		owned, changed = owned.Union(unclaimed), true
	}
	err = setFields(&own, owned)
	return append(result, own), changed || adopting, err
}

// optionalFields returns those that a spec has and a release may lack. In a CRD
// that is older than managedFields nobody owns them, so no apply would remove them.
func optionalFields(spec *apiextensionsv1.CustomResourceDefinitionSpec) *managed.Set {
	fields := managed.NewSet()
	if spec.PreserveUnknownFields {
		fields.Insert(managed.MakePathOrDie("spec", "preserveUnknownFields"))
	}
	if len(spec.Names.ShortNames) > 0 {
		fields.Insert(managed.MakePathOrDie("spec", "names", "shortNames"))
	}
	if len(spec.Names.Categories) > 0 {
		fields.Insert(managed.MakePathOrDie("spec", "names", "categories"))
	}
	return fields
}

func isInstaller(entry *metav1.ManagedFieldsEntry) bool {
	return entry.Manager == "kubectl-last-applied" || ownsOfSpec(entry, "versions") || ownsOfSpec(entry, "group")
}

func ownsOfSpec(entry *metav1.ManagedFieldsEntry, field string) bool {
	fields, err := fieldsOf(entry)
	return err == nil && fields.Has(managed.MakePathOrDie("spec", field))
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
