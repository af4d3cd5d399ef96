package live

import (
	"cmp"
	"slices"
	"sync"

	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/solver"
)

// An Export tells which CRDs of a cluster are one export's, and from which release.
type Export struct {
	Name string
	// Candidates are lowest first.
	Candidates []release.Candidate
	// Groups are the API groups that it may ship. None means any.
	Groups []string
	// Adopts is spec.adopt, and Observes the mode Observe.
	Adopts, Observes bool
	// Assumed is spec.assumeInstalled, and Reported what the status last said is installed.
	Assumed, Reported release.ID
}

// Candidate returns the published one with an ID, or nil.
func (x *Export) Candidate(id release.ID) *release.Candidate {
	if i := slices.IndexFunc(x.Candidates, func(c release.Candidate) bool { return c.ID == id }); i >= 0 {
		return &x.Candidates[i]
	}
	return nil
}

// MayShip reports whether the export is allowed CRDs of an API group.
func (x *Export) MayShip(group string) bool {
	if group == v1alpha1.GroupVersion.Group {
		return x.Name == OwnExport
	}
	return len(x.Groups) == 0 || slices.Contains(x.Groups, group)
}

// Ships reports whether any candidate has the named CRD, and may have it.
func (x *Export) Ships(name string) bool {
	return slices.ContainsFunc(x.Candidates, func(c release.Candidate) bool { return c.CRD(name) != nil }) && x.MayShip(crd.Group(name))
}

// owns reports whether the export has written a CRD.
func (x *Export) owns(c *CRD) bool {
	return c.Marks.Export == x.Name || c.LostMarks() && x.Ships(c.Name)
}

// CRDs returns those that count as the export's, sorted by name. Foreign ones do,
// unless it has CRDs of its own and was not told to look further: a release that
// is merely published must not stall what is installed. A stray never does.
func (x *Export) CRDs(v View) []*CRD {
	foreignToo, strays := x.Adopts || x.Observes || len(v.Of(x.Name)) == 0, x.Strays(v)
	return v.Where(func(c *CRD) bool {
		return x.owns(c) || foreignToo && c.Foreign() && x.Ships(c.Name) && !slices.Contains(strays, c)
	})
}

// Strays returns the foreign CRDs that the export would adopt, were they not of
// a later release than all its own. Whoever installed one did not decide on an
// upgrade of the others, so it sets no floor, and waits for its release to be selected.
func (x *Export) Strays(v View) []*CRD {
	if !x.Adopts || x.Observes || len(v.Of(x.Name)) == 0 {
		return nil
	}
	installed := sync.OnceValue(func() release.Version { return x.installed(v.Where(x.owns), v, x.identify).Version })
	return v.Where(func(c *CRD) bool { return c.Foreign() && x.Ships(c.Name) && x.IsAhead(c, installed()) })
}

// IsAhead reports whether a CRD, which may be nil, is another installer's and of a later release than the version.
func (x *Export) IsAhead(c *CRD, version release.Version) bool {
	if c == nil || !c.Foreign() || c.LostMarks() {
		return false
	}
	id := x.identify(c)
	return !id.IsZero() && id.Version.Compare(version) > 0
}

// Release returns the one that a CRD is taken to be from, and its digest if that is known. It is zero where nothing tells.
func (x *Export) Release(c *CRD) (_ release.ID, digest string) {
	id := x.identify(c)
	return id.ID, id.digest
}

// Origin returns the release that wrote a CRD, and its installer if that is not crdpm.
func (x *Export) Origin(c *CRD) (from release.ID, installer string) {
	switch {
	case !c.Foreign():
		return c.Marks.ID, ""
	case c.LostMarks():
		return x.identify(c).ID, ""
	default:
		return x.identify(c).ID, c.Installer().Name
	}
}

// InstalledIn returns what a cluster has of the export, or nil. Its version is the highest of its CRDs', whoever wrote them,
// apart from those that a rollback has left behind.
func (x *Export) InstalledIn(v View) *solver.Installed { return x.installed(x.CRDs(v), v, x.identify) }

// Reported is InstalledIn without the releases: by the marks, and for foreign CRDs by a CrdExtension's status.
func Reported(export string, v View, status v1alpha1.CrdExtensionStatus) *solver.Installed {
	foreign := map[string]identity{}
	for _, s := range status.CRDs {
		if c := v[s.Name]; c != nil && c.Foreign() {
			id, _ := release.ParseID(s.Version + "/" + status.Channel) // It is zero where the release is unknown.
			foreign[s.Name] = identity{ID: id, digest: status.Digest}
		}
	}
	crds := v.Where(func(c *CRD) bool {
		_, reported := foreign[c.Name]
		return reported || c.Marks.Export == export
	})
	return new(Export).installed(crds, v, func(c *CRD) identity { return cmp.Or(foreign[c.Name], c.Marks.identity()) })
}

func (x *Export) installed(crds []*CRD, v View, identify func(*CRD) identity) *solver.Installed {
	if len(crds) == 0 {
		return nil
	}
	installed := &solver.Installed{}
	var top identity
	rollback := lastRollback(crds)
	for _, c := range crds {
		id := identify(c)
		if counted := rollback.lower(c, id); top.IsZero() || !id.IsZero() && counted.outranks(top) {
			top = counted
		}
		summary := c.Summary()
		if !c.Established() {
			summary = &release.CRD{Name: summary.Name, Group: summary.Group, Kind: summary.Kind}
		}
		installed.CRDs = append(installed.CRDs, solver.LiveCRD{CRD: summary, From: id.Version})
	}
	installed.ID, installed.Digest = top.ID, top.digest
	if candidate := x.Candidate(top.ID); candidate != nil {
		installed.Incomplete = slices.ContainsFunc(candidate.CRDs, func(published release.CRD) bool {
			c := v[published.Name]
			return c == nil || !c.Marks.AreOf(candidate) || c.IsOneWayBridge()
		})
	}
	return installed
}
