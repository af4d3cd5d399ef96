// Package gate works out what each feature gate of a release covers, tells
// whether an object uses it, and writes the admission policy that denies new uses.
// It does no I/O.
package gate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/internal/text/suggest"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// Experimental is the gate of whatever the experimental channel has beyond the
// standard one, and no other gate names.
const Experimental = "Experimental"

// Settings say by name whether gates are open. One that they do not name is.
type Settings map[string]bool

// Closes reports whether a gate is closed.
func (s Settings) Closes(name string) bool {
	open, named := s[name]
	return named && !open
}

// Check refuses a name that is not among the known ones.
func (s Settings) Check(known []string) error {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("no release has the gate %q%s", name, hint(name, known))
		}
	}
	return nil
}

// Names returns those of the gates, sorted, with Experimental among them.
func Names(gates []release.FeatureGate) []string {
	names := []string{Experimental}
	for _, g := range gates {
		names = append(names, g.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Parse reads the gates of an APIExport.
func Parse(given []v1alpha1.FeatureGate) (gates []release.FeatureGate, _ error) {
	for i, g := range given {
		parsed := release.FeatureGate{Name: g.Name, CRD: g.CRD}
		if len(g.Paths) == 0 {
			parsed.Paths = []fieldpath.Path{nil}
		}
		for j, written := range g.Paths {
			path, err := fieldpath.Parse(written)
			if err != nil {
				return nil, fmt.Errorf("featureGates[%d].paths[%d]: %w", i, j, err)
			}
			parsed.Paths = append(parsed.Paths, path)
		}
		gates = append(gates, parsed)
	}
	return gates, nil
}

var validName = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9_.]{0,62}$`)

// Check holds a publisher's gates against the CRDs of the experimental channel.
func Check(gates []release.FeatureGate, crds []release.CRD) error {
	for i, g := range gates {
		if err := check(g, crds); err != nil {
			return fmt.Errorf("featureGates[%d]: %w", i, err)
		}
	}
	return nil
}

func check(g release.FeatureGate, crds []release.CRD) error {
	switch {
	case g.Name == Experimental:
		return fmt.Errorf("the name %s is kept for whatever no other gate names", Experimental)
	case !validName.MatchString(g.Name):
		return fmt.Errorf("%q is no name for a gate: start with a letter, and go on with letters, digits, dashes, dots and underscores", g.Name)
	case len(crds) == 0:
		return errors.New("a gate names a part of the experimental channel, and the release has none")
	}
	i := slices.IndexFunc(crds, func(crd release.CRD) bool { return crd.Name == g.CRD })
	if i < 0 {
		var names []string
		for _, crd := range crds {
			names = append(names, crd.Name)
		}
		return fmt.Errorf("the experimental channel has no CRD %q%s", g.CRD, hint(g.CRD, names))
	}
	for _, path := range g.Paths {
		if len(path) > 0 && schema.IsEnvelope(path[0]) {
			return fmt.Errorf("%s cannot be gated, since every object has %s", path, path[0])
		}
		if !slices.ContainsFunc(crds[i].Versions, func(v release.APIVersion) bool { return v.Served && v.Fields.Has(path) }) {
			var known []string
			for _, v := range crds[i].Versions {
				known = appendPaths(known, "", v.Fields)
			}
			return fmt.Errorf("no served version of %s has %s in the experimental channel%s",
				g.CRD, path, suggest.Hint(path.String(), known))
		}
	}
	return nil
}

func appendPaths(paths []string, above string, tree fieldpath.Tree) []string {
	for step, below := range tree {
		path := above + string(step)
		paths = appendPaths(append(paths, path), path, below)
	}
	return paths
}

func hint(word string, known []string) string {
	return cmp.Or(suggest.Hint(word, known), "; choose among "+text.List(known, 10))
}
