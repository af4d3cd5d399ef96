package source

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/registry"
)

// A Repository is where the releases of an export are.
type Repository struct {
	Export    string
	Reference registry.Reference
	Releases  []*registry.Release
}

// Groups returns the API groups of the CRDs that any release ships, sorted.
func (r *Repository) Groups() []string {
	groups := map[string]bool{}
	for _, c := range registry.Candidates(r.Releases) {
		for _, crd := range c.CRDs {
			groups[crd.Group] = true
		}
	}
	return slices.Sorted(maps.Keys(groups))
}

// requires returns the exports that any release requires, each with the source
// that the highest of them suggests, if any does.
func (r *Repository) requires() map[string]string {
	sources := map[string]string{}
	for _, c := range registry.Candidates(r.Releases) {
		for _, need := range c.Requires {
			if _, known := sources[need.Export]; !known || need.Source != "" {
				sources[need.Export] = need.Source
			}
		}
	}
	return sources
}

// WithDependencies returns the releases that ref names, and then those of
// everything that they require, directly or not, from the sources that they
// suggest. It also names the required exports for which none is suggested.
func WithDependencies(
	ctx context.Context, client *registry.Client, ref registry.Reference,
) (all []*Repository, unsourced []string, _ error) {
	releases, err := client.Releases(ctx, ref)
	if err != nil {
		return nil, nil, err
	}
	all = []*Repository{{releases[0].Export, ref.Repository(), releases}}
	found := map[string]bool{releases[0].Export: true}
	for i := 0; i < len(all); i++ {
		sources := all[i].requires()
		for _, export := range slices.Sorted(maps.Keys(sources)) {
			if found[export] {
				continue
			}
			dependency, err := suggested(ctx, client, export, sources[export], all[i].Reference)
			if err != nil {
				return nil, nil, fmt.Errorf("%s requires %s: %w", all[i].Export, export, err)
			}
			found[export] = dependency != nil
			if dependency != nil {
				all = append(all, dependency)
			}
		}
	}
	maps.DeleteFunc(found, func(_ string, found bool) bool { return found })
	return all, slices.Sorted(maps.Keys(found)), nil
}

// suggested returns nil where there is no source to go by.
func suggested(ctx context.Context, client *registry.Client, export, source string, by registry.Reference) (*Repository, error) {
	if source == "" {
		return nil, nil
	}
	ref, err := registry.ParseReference(source)
	if err != nil {
		return nil, err
	}
	if ref.IsFolder() && !by.IsFolder() {
		return nil, nil // A registry has no say over this machine's folders.
	}
	releases, err := client.Releases(ctx, ref.Repository())
	if err != nil {
		return nil, err
	}
	if releases[0].Export != export {
		return nil, fmt.Errorf("%s holds the export %s", ref, releases[0].Export)
	}
	return &Repository{export, ref.Repository(), releases}, nil
}
