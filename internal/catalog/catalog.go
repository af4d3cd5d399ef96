// Package catalog is the exports that somebody wants to look into, whether they
// come from a registry, from files or from a cluster.
package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/schema/crd"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

// An Entry is one candidate of an export, whose CRDs are read when they are needed.
type Entry struct {
	Export string
	release.Candidate
	Load func(context.Context) ([]bundle.CRD, error)
	// Undeclared are conversions that no release declares, such as a recipe's.
	Undeclared []release.Conversion
}

// Loaded returns the entry of CRDs that are at hand.
func Loaded(export string, id release.ID, terms release.Terms, crds []bundle.CRD) *Entry {
	e := &Entry{Export: export, Candidate: release.Candidate{ID: id, Terms: terms}, Load: func(context.Context) ([]bundle.CRD, error) { return crds, nil }}
	for _, c := range crds {
		e.CRDs = append(e.CRDs, crd.Summarize(c.CustomResourceDefinition))
	}
	return e
}

// Path returns where the entry is served.
func (e *Entry) Path() string {
	return fmt.Sprintf("/exports/%s/%s/%s", e.Export, e.Version, e.Channel)
}

// An Unread is a release that takes long to read, and of which only the version is known until then.
type Unread struct {
	Export  string
	Version release.Version
	// Read returns no entry where the version turns out to be no release.
	Read func(context.Context) ([]*Entry, error)
}

// A Catalog is sorted by export and version, and has standard before experimental.
type Catalog []*Entry

// New sorts entries. It fails where two are the same candidate, with other CRDs.
func New(entries ...*Entry) (Catalog, error) {
	order := func(a, b *Entry) int {
		return cmp.Or(cmp.Compare(a.Export, b.Export), a.Version.Compare(b.Version), cmp.Compare(b.Channel, a.Channel))
	}
	sameSpec := func(a, b release.CRD) bool { return a.SpecHash == b.SpecHash }
	c := slices.SortedStableFunc(slices.Values(entries), order)
	for i := 1; i < len(c); i++ {
		if order(c[i-1], c[i]) == 0 && !slices.EqualFunc(c[i-1].CRDs, c[i].CRDs, sameSpec) {
			return nil, fmt.Errorf("%s %s is given twice, with different CRDs", c[i].Export, c[i].ID)
		}
	}
	return slices.CompactFunc(c, func(a, b *Entry) bool { return order(a, b) == 0 }), nil
}

// Where returns the entries for which keep holds.
func (c Catalog) Where(keep func(*Entry) bool) Catalog {
	return slices.DeleteFunc(slices.Clone(c), func(e *Entry) bool { return !keep(e) })
}

// Of returns the entries of one export.
func (c Catalog) Of(export string) Catalog {
	return c.Where(func(e *Entry) bool { return e.Export == export })
}

// Find returns an entry, or nil.
func (c Catalog) Find(export string, id release.ID) *Entry {
	if i := slices.IndexFunc(c, func(e *Entry) bool { return e.Export == export && e.ID == id }); i >= 0 {
		return c[i]
	}
	return nil
}

// Newest returns the highest release of one export's entries, a pre-release
// only if there is no other; in the standard channel, if it has that.
func (c Catalog) Newest() (newest *Entry) {
	for _, e := range c {
		if newest == nil || e.Version != newest.Version && (!e.Version.IsPrerelease() || newest.Version.IsPrerelease()) {
			newest = e
		}
	}
	return newest
}
