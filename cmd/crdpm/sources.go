package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/source"
	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/source/address"
	"github.com/crdpm/crdpm/internal/source/open"
	"github.com/crdpm/crdpm/internal/text/suggest"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

func (a *app) opener() *source.Opener {
	return &source.Opener{Client: a.registry, Stdin: a.stdin, Recipes: a.recipes, Terms: a.terms}
}

func (a *app) open(ctx context.Context, name string) (source.Source, error) {
	return a.opener().Open(ctx, name)
}

// repository opens a source that has releases. Export may be empty.
func (a *app) repository(ctx context.Context, name, export string) (*open.Repository, error) {
	if !a.opener().HasReleases(name) {
		return nil, a.noSuchSource(name)
	}
	return a.opener().Repository(ctx, name, export)
}

func (a *app) noSuchSource(name string) error {
	if bare, _ := address.CutVersion(name); !strings.ContainsAny(bare, `/\:@`) {
		var names []string
		for _, r := range a.recipes() {
			names = append(names, r.Name)
		}
		return fmt.Errorf("%q is no recipe, chart or reference such as oci://HOST/REPOSITORY%s", bare, suggest.Hint(bare, names))
	}
	_, err := registry.ParseReference(name)
	return err
}

// bundle returns one channel of a reference or a path.
func (a *app) bundle(ctx context.Context, name string, channel release.Channel) (*bundle.Bundle, error) {
	s, err := a.open(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.Bundle(ctx, channel)
}

// releaseOf returns the release that a name has the version of, or else the newest.
func (a *app) releaseOf(ctx context.Context, name string) (*open.Repository, *registry.Release, error) {
	from, err := a.repository(ctx, name, "")
	if err != nil {
		return nil, nil, err
	}
	r, err := a.registry.Release(ctx, from.Reference)
	return from, r, err
}

// inChannel narrows a catalog, if a channel is asked for.
func inChannel(c catalog.Catalog, channel release.Channel) (catalog.Catalog, error) {
	narrowed := c.Where(func(e *catalog.Entry) bool { return channel == "" || e.Channel == channel })
	if len(narrowed) == 0 {
		return nil, fmt.Errorf("%s has no %s channel", c[0].Export, channel)
	}
	return narrowed, nil
}

// ownConversions returns those of all CrdExtensions.
func ownConversions(objects cluster.Objects) (all []release.Conversion, _ error) {
	for _, extension := range objects.Extensions {
		conversions, err := convert.Parse(extension.Spec.Conversions)
		if err != nil {
			return nil, fmt.Errorf("CrdExtension %s: spec.%w", extension.Name, err)
		}
		all = append(all, conversions...)
	}
	return all, nil
}
