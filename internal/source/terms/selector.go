package terms

import (
	"fmt"
	"path"
	"slices"

	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
)

// A Selector picks CRDs by name. The zero Selector picks all.
type Selector v1alpha1.CRDSelector

func parseSelector(given v1alpha1.CRDSelector) (Selector, error) {
	for field, globs := range map[string][]string{"include": given.Include, "exclude": given.Exclude} {
		for _, glob := range globs {
			if _, err := path.Match(glob, ""); err != nil || glob == "" {
				return Selector{}, fmt.Errorf(`%s: %q is no glob such as "*.example.com"`, field, glob)
			}
		}
	}
	return Selector(given), nil
}

// IsZero reports whether it picks all.
func (s Selector) IsZero() bool { return len(s.Include)+len(s.Exclude) == 0 }

// Selects reports whether it picks a CRD.
func (s Selector) Selects(name string) bool {
	matches := func(glob string) bool {
		ok, _ := path.Match(glob, name) // The globs were parsed.
		return ok
	}
	return (len(s.Include) == 0 || slices.ContainsFunc(s.Include, matches)) && !slices.ContainsFunc(s.Exclude, matches)
}

// Narrow returns a bundle with only the CRDs that it picks.
func (s Selector) Narrow(b *bundle.Bundle) *bundle.Bundle {
	narrowed := *b
	narrowed.CRDs = slices.DeleteFunc(slices.Clone(b.CRDs), func(c bundle.CRD) bool { return !s.Selects(c.Name) })
	return &narrowed
}
