package live

import (
	"k8s.io/apimachinery/pkg/labels"

	"github.com/crdpm/crdpm/pkg/release"
)

// Each write of a rollback has the mark RolledBackTo, which says that no CRD up to its revision counts
// for more than that release. So the first write lowers the floor, and the export is then incomplete, as
// after the first write of an upgrade. The retained CRDs get the mark last, so that it outlasts the others.

// lastRollback returns the marks of the latest one that some CRDs tell of. They are zero if there is none.
func lastRollback(crds []*CRD) (last Marks) {
	for _, c := range crds {
		if m := c.Marks; !m.RolledBackTo.IsZero() && (last.IsZero() || m.Revision > last.Revision) {
			last = m
		}
	}
	return last
}

// lower returns what a CRD counts as, given the marks of a rollback. One that somebody has upgraded since counts in full.
func (m Marks) lower(c *CRD, id identity) identity {
	if m.RolledBackTo.IsZero() || c.Foreign() || c.Marks.Revision > m.Revision ||
		id.Version != c.Marks.Version || id.Version.Compare(m.RolledBackTo) <= 0 {
		return id
	}
	return identity{ID: release.ID{Version: m.RolledBackTo, Channel: id.Channel}, doubt: leftBehind}
}

// KeepsAbove reports whether a CRD that the export has marked would, by itself, keep the floor above a version.
func (x *Export) KeepsAbove(c *CRD, version release.Version) bool {
	return !c.Foreign() && c.Marks.lower(c, x.identify(c)).Version.Compare(version) > 0
}

// Restamped returns a CRD that was published at a version, to be written over a later one. Where only
// that has the publisher's versionAnnotation, it is overwritten: left to another manager, it would raise the floor again.
func (x *Export) Restamped(published *Definition, version release.Version, current *CRD) *Definition {
	def := *published
	for i := range x.Candidates {
		key := x.Candidates[i].VersionAnnotation
		if v, err := release.ParseVersion(current.Annotations[key]); err == nil && v.Compare(version) > 0 && def.Annotations[key] == "" {
			def.Annotations = labels.Merge(def.Annotations, labels.Set{key: version.String()})
		}
	}
	return &def
}
