package cluster

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	managed "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// heirPrefix starts the field manager of a conversion's write, which names the
// one that had the old fields. The migration hands it the new ones, so that its
// next apply meets no conflict.
const heirPrefix = fieldManager + "-for:"

func (c *converter) managerFor(object *metav1.PartialObjectMetadata, subresource string) string {
	for _, source := range convert.Sources(c.in.move.Rules) {
		for _, entry := range object.ManagedFields {
			name := fmt.Sprint(heirPrefix, entry.Operation, ":", entry.Manager)
			if entry.Subresource == subresource && len(name) <= validation.FieldManagerMaxLength &&
				!strings.HasPrefix(entry.Manager, heirPrefix) && ownsAny(&entry, source) {
				return name
			}
		}
	}
	return fieldManager
}

// ownsAny reports whether an entry has fields where a path starts, as far as that leads through plain fields.
func ownsAny(entry *metav1.ManagedFieldsEntry, path fieldpath.Path) bool {
	fields, err := fieldsOf(entry)
	for _, step := range path {
		name, named := step.Name()
		if err != nil || !named {
			break
		}
		element := managed.PathElement{FieldName: &name}
		if _, deeper := fields.Children.Get(element); !deeper {
			return fields.Members.Has(element)
		}
		fields = fields.WithPrefix(element)
	}
	return err == nil && !fields.Empty()
}

// bequeathed returns an entry as that of the manager for whom it was written, and whether it was.
func bequeathed(entry metav1.ManagedFieldsEntry) (metav1.ManagedFieldsEntry, bool) {
	heir, ok := strings.CutPrefix(entry.Manager, heirPrefix)
	if operation, manager, _ := strings.Cut(heir, ":"); ok {
		entry.Operation, entry.Manager = metav1.ManagedFieldsOperationType(operation), manager
	}
	return entry, ok
}
