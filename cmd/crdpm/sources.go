package main

import (
	"context"
	"fmt"

	"github.com/crdpm/crdpm/cmd/crdpm/internal/source"
	"github.com/crdpm/crdpm/internal/catalog"
	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

func (a *app) open(ctx context.Context, name string) (source.Source, error) {
	return source.Open(ctx, a.registry, a.stdin, name)
}

// bundle returns one channel of a reference or a path.
func (a *app) bundle(ctx context.Context, name string, channel release.Channel) (*bundle.Bundle, error) {
	s, err := a.open(ctx, name)
	if err != nil {
		return nil, err
	}
	return s.Bundle(ctx, channel)
}

func (a *app) releaseOf(ctx context.Context, reference string) (*registry.Release, error) {
	ref, err := registry.ParseReference(reference)
	if err != nil {
		return nil, err
	}
	return a.registry.Release(ctx, ref)
}

// catalog returns every candidate that some references and paths name.
func (a *app) catalog(ctx context.Context, names ...string) (catalog.Catalog, error) {
	var entries []*catalog.Entry
	for _, name := range names {
		s, err := a.open(ctx, name)
		if err != nil {
			return nil, err
		}
		more, err := s.Entries(ctx)
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	return catalog.New(entries...)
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
