package diff

import (
	"cmp"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

func (c *changes) compareVersions(old, now *spec) {
	before, oldStorage := index(old)
	after, newStorage := index(now)
	for name, was := range before {
		c.within(name, compareVersion(was, after[name], old.PreserveUnknownFields, now.PreserveUnknownFields))
	}
	for name := range after {
		if before[name] == nil {
			c.add(Safe, VersionAdded, "the version is new").Version = name
		}
	}
	if oldStorage == nil || newStorage == nil {
		return
	}
	if oldStorage.Name != newStorage.Name {
		c.add(Risky, StorageVersionChanged, "the storage version changes from %s to %s, and stored objects have to be rewritten",
			quote(oldStorage.Name), quote(newStorage.Name))
	}

	// Without a webhook, a version is only another schema for the same data.
	if now.Conversion.Strategy != apiextensionsv1.NoneConverter {
		return
	}
	told := map[Change]bool{}
	for _, change := range *c {
		told[change.subject()] = change.Severity == Breaking || told[change.subject()]
	}
	for name, v := range after {
		was := before[name]
		newlyExposed := v.Served && (was == nil || !was.Served || old.Conversion.Strategy != apiextensionsv1.NoneConverter)
		if name != oldStorage.Name && (v.Storage || newlyExposed) {
			across := compareAcross(rootOf(oldStorage, old.PreserveUnknownFields),
				rootOf(v, now.PreserveUnknownFields), oldStorage, v, newlyExposed)
			c.within(name, slices.DeleteFunc(across, func(change Change) bool { change.Version = name; return told[change.subject()] }))
		}
	}
	c.compareGaps(old, now)
}

func index(s *spec) (byName map[string]*version, storage *version) {
	byName = map[string]*version{}
	for i := range s.Versions {
		v := &s.Versions[i]
		byName[v.Name] = v
		if v.Storage {
			storage = v
		}
	}
	return byName, storage
}

func (c *changes) within(version string, found changes) {
	for _, change := range found {
		change.Version = version
		*c = append(*c, change)
	}
}

func compareVersion(old, now *version, oldOpen, nowOpen bool) (c changes) {
	switch {
	case now == nil && old.Served:
		c.add(Breaking, VersionRemoved, "the version is gone, so its clients get 404")
		return c
	case now == nil:
		c.add(Risky, VersionRemoved, "the version is gone; it was not served, but objects may be stored in it")
		return c
	case old.Served && !now.Served:
		c.add(Breaking, VersionUnserved, "the version is no longer served, so its clients get 404")
	case now.Served && !old.Served:
		c.add(Safe, VersionServed, "the version is now served")
	}

	root := pair(rootOf(old, oldOpen), rootOf(now, nowOpen))
	if old.Served && now.Served {
		c.compareEndpoints(old, now, root)
		return append(c, compareSchemas(root)...)
	}
	// Nobody writes through this version, but what is stored in it is read by its schema.
	for _, change := range compareSchemas(root) {
		if change.Severity != Safe && change.Type.AltersData() {
			if !old.Storage && !now.Storage {
				change.Severity = Risky
			}
			c = append(c, change)
		}
	}
	return c
}

// compareAcross tells what becomes of stored objects in a version that is newly
// served or stored. A client of that version erases whatever it cannot see.
func compareAcross(old, now side, storage, v *version, newlyExposed bool) (c changes) {
	for _, change := range compareSchemas(pair(old, now)) {
		loses := change.Type.AltersData() && (v.Storage || change.Type != DefaultChanged)
		if change.Severity == Safe || !loses && !newlyExposed {
			continue
		}
		if !loses {
			change.Severity = Risky
		}
		change.Message = acrossPrefix(storage.Name) + change.Message
		c = append(c, change)
	}
	return c
}

func acrossPrefix(storage string) string {
	return "for objects stored as " + quote(storage) + ", with no conversion: "
}

func (c *changes) compareEndpoints(old, now *version, root *place) {
	switch {
	case now.Deprecated && !old.Deprecated:
		c.add(Safe, DeprecationChanged, "the version is deprecated, so its clients get a warning")
	case old.Deprecated != now.Deprecated || !reflect.DeepEqual(old.DeprecationWarning, now.DeprecationWarning):
		c.add(Safe, DeprecationChanged, "the warning of deprecation changes")
	}
	if len(old.AdditionalPrinterColumns)+len(now.AdditionalPrinterColumns) > 0 &&
		!reflect.DeepEqual(old.AdditionalPrinterColumns, now.AdditionalPrinterColumns) {
		c.add(Safe, PrinterColumnsChanged, "the columns that kubectl shows change")
	}
	c.compareOffers(SelectableFieldChanged, "the field selector", selectors(old), selectors(now))

	none := &apiextensionsv1.CustomResourceSubresources{}
	a, b := cmp.Or(old.Subresources, none), cmp.Or(now.Subresources, none)
	c.compareStatus(a.Status != nil, b.Status != nil, root)
	c.compareScale(a.Scale, b.Scale, root)
}

func selectors(v *version) (paths []string) {
	for _, field := range v.SelectableFields {
		paths = append(paths, field.JSONPath)
	}
	return paths
}
