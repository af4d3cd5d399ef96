package live

import (
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/schema/crd"
)

// A View holds CRDs by name.
type View map[string]*CRD

// Where returns those for which keep holds, sorted by name.
func (v View) Where(keep func(*CRD) bool) (crds []*CRD) {
	for _, c := range v {
		if keep(c) {
			crds = append(crds, c)
		}
	}
	slices.SortFunc(crds, func(a, b *CRD) int { return strings.Compare(a.Name, b.Name) })
	return crds
}

// Of returns those that an export has marked, sorted by name.
func (v View) Of(export string) []*CRD {
	return v.Where(func(c *CRD) bool { return c.Marks.Export == export })
}

// Names returns the name of each CRD. It is never nil.
func Names(crds []*CRD) []string {
	names := make([]string, len(crds))
	for i, c := range crds {
		names[i] = c.Name
	}
	return names
}

// NameConflict returns a name that a CRD asks for and another of its group holds,
// given the cluster before and after its hop. The API server would store that CRD,
// and then not serve it by that name.
func NameConflict(asking *CRD, before, after View) (name, holder string) {
	// Of two that want a name, the one that has it keeps it.
	if name, holder = after.takenName(asking); holder != "" && !slices.Contains(before[asking.Name].heldNames(), name) {
		return name, holder
	}
	// A name can pass from one CRD to another, unless that one waits for a name itself.
	if name, holder = before.takenName(asking); holder != "" {
		if _, waitsFor := before.takenName(after[holder]); waitsFor != "" {
			return name, holder
		}
	}
	return "", ""
}

// heldNames takes nil for a CRD that has none.
func (c *CRD) heldNames() []string {
	switch {
	case c == nil:
		return nil
	case c.Planned():
		return crd.Claims(&c.Spec.Names)
	}
	return crd.Claims(&c.Status.AcceptedNames)
}

func (v View) takenName(asking *CRD) (name, holder string) {
	wanted := crd.Claims(&asking.Spec.Names)
	for _, other := range v.Where(func(c *CRD) bool { return c.Name != asking.Name && c.Spec.Group == asking.Spec.Group }) {
		for _, name := range other.heldNames() {
			if slices.Contains(wanted, name) {
				return name, other.Name
			}
		}
	}
	return "", ""
}
