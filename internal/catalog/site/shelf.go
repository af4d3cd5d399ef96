package site

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/crdpm/crdpm/internal/catalog"
)

// A shelf has the releases that are read on demand. Each moves from unread to read once, and stays.
type shelf struct {
	mu     sync.Mutex
	unread []catalog.Unread
	read   catalog.Catalog
}

func byRelease(a, b catalog.Unread) int {
	return cmp.Or(cmp.Compare(a.Export, b.Export), a.Version.Compare(b.Version))
}

func newShelf(unread []catalog.Unread) *shelf {
	sorted := slices.SortedStableFunc(slices.Values(unread), byRelease)
	return &shelf{unread: slices.CompactFunc(sorted, func(a, b catalog.Unread) bool { return byRelease(a, b) == 0 })}
}

// beside returns a catalog with all that was read since, and the releases that it then still lacks.
func (s *shelf) beside(given catalog.Catalog) (catalog.Catalog, []catalog.Unread, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	all, err := catalog.New(slices.Concat(given, s.read)...)
	return all, slices.DeleteFunc(slices.Clone(s.unread), func(u catalog.Unread) bool {
		return slices.ContainsFunc(given, func(e *catalog.Entry) bool { return e.Export == u.Export && e.Version == u.Version })
	}), err
}

// take reads a release. One that fails stays unread, to be tried again.
func (s *shelf) take(ctx context.Context, u catalog.Unread) error {
	entries, err := u.Read(ctx)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if i, found := slices.BinarySearchFunc(s.unread, u, byRelease); found {
		s.unread, s.read = slices.Delete(s.unread, i, i+1), append(s.read, entries...)
	}
	return nil
}
