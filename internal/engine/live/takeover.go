package live

import (
	"fmt"
	"slices"

	"github.com/opencontainers/go-digest"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	managed "sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/crdpm/crdpm/internal/admission/guard"
)

// ManagersAfterTakeover returns managedFields in which crdpm alone owns the spec, and whether that is a change.
// A CRD that is being adopted also loses its last installer's entry.
func (c *CRD) ManagersAfterTakeover() (result []metav1.ManagedFieldsEntry, changed bool, err error) {
	adopting := c.Foreign()
	own := metav1.ManagedFieldsEntry{
		Manager:    guard.FieldManager,
		Operation:  metav1.ManagedFieldsOperationApply,
		APIVersion: apiextensionsv1.SchemeGroupVersion.String(),
		FieldsType: "FieldsV1",
	}
	owned, spec := managed.NewSet(), managed.NewSet(managed.MakePathOrDie("spec"))
	for _, entry := range c.ManagedFields {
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
			rest = managed.NewSet() // What crdpm patched, it may later have to remove by an apply.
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
	if unclaimed := optionalFields(&c.Spec).Difference(owned); !unclaimed.Empty() {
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

// VersionedByOthers reports whether somebody else has had a hand in the CRD's versions since crdpm last wrote them.
func (c *CRD) VersionedByOthers() bool {
	return c.Foreign() || slices.ContainsFunc(c.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager != guard.FieldManager && ownsOfSpec(&entry, "versions")
	})
}

// Stamp changes with a CRD's spec or status, and not with its labels or annotations.
// A write of the status leaves the generation alone, but shows in managedFields.
func Stamp(of *metav1.ObjectMeta) digest.Digest {
	stamp := fmt.Appendln(nil, of.Generation)
	if len(of.ManagedFields) == 0 {
		stamp = fmt.Appendln(stamp, of.ResourceVersion)
	}
	for _, entry := range of.ManagedFields {
		if entry.Subresource != "" || ownsOfSpec(&entry, "versions") {
			data, _ := entry.Marshal() // It was decoded.
			stamp = append(stamp, data...)
		}
	}
	return digest.FromBytes(stamp)
}

// ownsOfSpec reports whether an entry has a field of the spec, or any part of it.
func ownsOfSpec(entry *metav1.ManagedFieldsEntry, field string) bool {
	fields, err := fieldsOf(entry)
	if err != nil {
		return false
	}
	path := managed.MakePathOrDie("spec", field)
	return fields.Has(path) || !fields.WithPrefix(path[0]).WithPrefix(path[1]).Empty()
}
