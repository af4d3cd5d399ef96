package cluster

import (
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	managed "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/crdpm/crdpm/internal/schema/crd"
)

// standInPrefix starts the manager under which a bridge of format 1 wrote for another, as in crdpm-for:Apply:helm.
const standInPrefix = fieldManager + "-for:"

// repaired moves the entries that name a version which a CRD does not serve to
// one that it does. One that names a version that is gone would make every
// server-side apply of the object fail.
func repaired(entries []metav1.ManagedFieldsEntry, def *definition, served string) (result []metav1.ManagedFieldsEntry, outdated bool, err error) {
	for _, entry := range entries {
		if rest, ok := strings.CutPrefix(entry.Manager, standInPrefix); ok {
			operation, manager, _ := strings.Cut(rest, ":")
			entry.Operation, entry.Manager, outdated = metav1.ManagedFieldsOperationType(operation), manager, true
		}
		if v := crd.Version(&def.Spec, path.Base(entry.APIVersion)); v == nil || !v.Served {
			entry.APIVersion, outdated = def.Spec.Group+"/"+served, true
		}
		// The server tells entries apart by just these, and would drop one of two that agree.
		i := slices.IndexFunc(result, func(other metav1.ManagedFieldsEntry) bool {
			return other.Manager == entry.Manager && other.Operation == entry.Operation && other.Subresource == entry.Subresource &&
				(other.APIVersion == entry.APIVersion || entry.Operation == metav1.ManagedFieldsOperationApply)
		})
		if i < 0 {
			result = append(result, entry)
		} else if err := mergeFields(&result[i], &entry); err != nil {
			return nil, false, err
		}
	}
	return result, outdated, nil
}

// followed gives each entry the fields that follow makes of its own, and drops those that are left with none.
func followed(entries []metav1.ManagedFieldsEntry, follow func([]*managed.Set) []*managed.Set) (result []metav1.ManagedFieldsEntry, err error) {
	sets := make([]*managed.Set, len(entries))
	for i := range entries {
		if sets[i], err = fieldsOf(&entries[i]); err != nil {
			return nil, err
		}
	}
	for i, fields := range follow(sets) {
		entry := entries[i]
		if err := setFields(&entry, fields); err != nil {
			return nil, err
		}
		if !fields.Empty() {
			result = append(result, entry)
		}
	}
	return result, nil
}
