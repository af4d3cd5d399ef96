package fence

import (
	"maps"
	"slices"

	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// Lift returns the versions without a fence, and the paths that were fenced,
// sorted. The paths are nil only if there was no fence.
func Lift(fenced []Version) (versions []Version, paths []string) {
	if !slices.ContainsFunc(fenced, func(v Version) bool { return Seal(&v) != "" }) {
		return fenced, nil
	}
	found := map[string]bool{}
	for i := range fenced {
		v := fenced[i].DeepCopy()
		v.AdditionalPrinterColumns = without(v.AdditionalPrinterColumns, isFenceColumn)
		crd.Edit(crd.Schema(v, nil), func(at fieldpath.Path, node *props) bool {
			if lift(node) {
				found[at.String()] = true
			}
			return true
		})
		versions = append(versions, *v)
	}
	return versions, append([]string{}, slices.Sorted(maps.Keys(found))...)
}

// lift takes the fence off one node, and reports whether it closed that node itself.
func lift(node *props) (closed bool) {
	closed = slices.ContainsFunc(node.XValidations, isFenceRule) || slices.ContainsFunc(node.Required, isFenceField) ||
		slices.ContainsFunc(node.AllOf, func(p props) bool { return isFencePart(p) && (p.Not == nil || p.Not.Required == nil) })
	node.AllOf = without(node.AllOf, isFencePart)
	node.XValidations = without(node.XValidations, isFenceRule)
	node.Required = without(node.Required, isFenceField)
	maps.DeleteFunc(node.Properties, func(_ string, p props) bool { return p.Description == marker })
	return closed
}

// without leaves nil rather than an empty list, as there was before the fence.
func without[T any](items []T, drop func(T) bool) []T {
	if items = slices.DeleteFunc(items, drop); len(items) == 0 {
		return nil
	}
	return items
}
