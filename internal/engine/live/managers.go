package live

import (
	"bytes"
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	managed "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/crdpm/crdpm/internal/admission/guard"
)

// standInPrefix starts the manager under which a bridge of format 1 wrote for another, as in crdpm-for:Apply:helm.
const standInPrefix = guard.FieldManager + "-for:"

// IsOutdated reports whether an entry of an object's managedFields names a version that the CRD does not serve.
func (c *CRD) IsOutdated(entry metav1.ManagedFieldsEntry) bool {
	v := c.Version(path.Base(entry.APIVersion))
	return v == nil || !v.Served
}

// RepairManagers moves an object's entries that name a version which the CRD does not serve
// to one that it does. One that names a version that is gone would make every
// server-side apply of the object fail.
func (c *CRD) RepairManagers(
	entries []metav1.ManagedFieldsEntry, served string,
) (result []metav1.ManagedFieldsEntry, outdated bool, err error) {
	for _, entry := range entries {
		if rest, ok := strings.CutPrefix(entry.Manager, standInPrefix); ok {
			operation, manager, _ := strings.Cut(rest, ":")
			entry.Operation, entry.Manager, outdated = metav1.ManagedFieldsOperationType(operation), manager, true
		}
		if c.IsOutdated(entry) {
			entry.APIVersion, outdated = c.Spec.Group+"/"+served, true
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

// MoveManagers gives each entry the fields that follow makes of its own, and drops those that are left with none.
func MoveManagers(entries []metav1.ManagedFieldsEntry, follow func([]*managed.Set) []*managed.Set) (result []metav1.ManagedFieldsEntry, err error) {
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
