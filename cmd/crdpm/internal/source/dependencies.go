package source

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/internal/source/address"
	"github.com/crdpm/crdpm/internal/source/open"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// An Addition is an export to allow in a cluster.
type Addition struct {
	Export string
	// Spec has the source with all its terms, and a pin if a version was named.
	Spec v1alpha1.CrdExtensionSpec
	// Groups are the API groups of its CRDs, sorted.
	Groups []string

	// requires holds the exports that any release requires, each with the source that the highest of them suggests, if any does.
	requires map[string]string
	local    bool
}

// WithDependencies returns the export that a name leads to, and then everything that it
// requires, directly or not, from the sources that its releases suggest. It also
// names the required exports for which none is suggested.
func (o Opener) WithDependencies(ctx context.Context, name string) (all []Addition, unsourced []string, _ error) {
	first, err := o.addition(ctx, name)
	if err != nil {
		return nil, nil, err
	}
	all, o.Terms = []Addition{first}, v1alpha1.SourceTerms{}
	found := map[string]bool{first.Export: true}
	for i := 0; i < len(all); i++ {
		for _, export := range slices.Sorted(maps.Keys(all[i].requires)) {
			if found[export] {
				continue
			}
			dependency, err := o.suggested(ctx, export, &all[i])
			if err != nil {
				return nil, nil, fmt.Errorf("%s requires %s: %w", all[i].Export, export, err)
			}
			if found[export] = dependency != nil; dependency != nil {
				all = append(all, *dependency)
			}
		}
	}
	maps.DeleteFunc(found, func(_ string, found bool) bool { return found })
	return all, slices.Sorted(maps.Keys(found)), nil
}

// suggested returns nil where there is no source to go by.
func (o Opener) suggested(ctx context.Context, export string, by *Addition) (*Addition, error) {
	if by.requires[export] == "" {
		return nil, nil
	}
	ref, err := registry.ParseReference(by.requires[export])
	if err != nil {
		return nil, err
	}
	if ref.IsFolder() && !by.local {
		return nil, nil // A registry has no say over this machine's folders.
	}
	dependency, err := o.addition(ctx, ref.Repository().String())
	if err == nil && dependency.Export != export {
		err = fmt.Errorf("%s holds the export %s", ref, dependency.Export)
	}
	return &dependency, err
}

// addition reads nothing of a source that has a recipe.
func (o Opener) addition(ctx context.Context, name string) (Addition, error) {
	r, err := o.Repository(ctx, name, "")
	if err != nil {
		return Addition{}, err
	}
	if r.Address.Kind == address.LocalChart {
		return Addition{}, fmt.Errorf("%s is on this machine alone: name the chart's repository, or run `crdpm import --helm`", name)
	}
	a := Addition{Export: r.Terms.Export, Spec: *r.CrdExtensionSpec, requires: map[string]string{}, local: r.Reference.IsFolder()}
	a.Spec.Version = r.Reference.Version().String()
	if known := o.Recipes().For(a.Export, r.Address); r.Reference.IsMade() && known != nil {
		a.Groups = known.Groups
		return a, nil
	}
	releases, err := releasesOf(ctx, r)
	if err != nil {
		return a, err
	}
	if a.Export = releases[0].Export; r.Reference.IsRelease() {
		a.Spec.Version = releases[0].Version.String()
	}
	for _, c := range registry.Candidates(releases) {
		a.note(r.Terms.Overlay(c))
	}
	return a, nil
}

// releasesOf makes only the newest of a Git repository or a chart.
func releasesOf(ctx context.Context, r *open.Repository) ([]*registry.Release, error) {
	if !r.Reference.IsMade() {
		return r.Client.Releases(ctx, r.Reference)
	}
	newest, err := r.Client.Release(ctx, r.Reference)
	return []*registry.Release{newest}, err
}

func (a *Addition) note(c release.Candidate) {
	for _, crd := range c.CRDs {
		if i, found := slices.BinarySearch(a.Groups, crd.Group); !found {
			a.Groups = slices.Insert(a.Groups, i, crd.Group)
		}
	}
	for _, need := range c.Requires {
		if _, known := a.requires[need.Export]; !known || need.Source != "" {
			a.requires[need.Export] = need.Source
		}
	}
}
