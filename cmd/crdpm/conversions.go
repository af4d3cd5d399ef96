package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// historyOf returns the conversions of a reference, with those of the releases
// before it, or of an APIExport. Plain manifests have none.
func (a *app) historyOf(ctx context.Context, pathOrReference string, from release.Version) ([]convert.Dated, error) {
	if !registry.IsReference(pathOrReference) {
		if !holds(pathOrReference, kinds.APIExport) {
			return nil, nil
		}
		draft, err := registry.LoadDraft(ctx, a.stdin, pathOrReference)
		if err != nil {
			return nil, err
		}
		var candidates []release.Candidate
		for _, terms := range draft.Terms {
			candidates = append(candidates, release.Candidate{ID: release.ID{Version: draft.Version}, Terms: terms})
		}
		return convert.History(candidates, from, draft.Version), nil
	}
	target, err := a.releaseOf(ctx, pathOrReference)
	if err != nil {
		return nil, err
	}
	releases, err := a.registry.Releases(ctx, target.Reference().Repository())
	var candidates []release.Candidate
	for _, r := range releases {
		for _, channel := range r.Channels {
			candidates = append(candidates, channel.Candidate)
		}
	}
	return convert.History(candidates, from, target.Version), err
}

func (a *app) releaseOf(ctx context.Context, reference string) (*registry.Release, error) {
	ref, err := registry.ParseReference(reference)
	if err != nil {
		return nil, err
	}
	return a.registry.Release(ctx, ref)
}

// holds reports whether a file or a folder has an object of one of crdpm's kinds. It leaves pipes alone, which can be read only once.
func holds(path, kind string) bool {
	if info, err := os.Stat(path); err != nil || !info.IsDir() && !info.Mode().IsRegular() {
		return false
	}
	objects, _ := manifest.LoadMentioning(kind, path) // Whoever needs them tells what is wrong.
	return slices.ContainsFunc(objects, func(o manifest.Object) bool { of, _ := kinds.Of(o); return of == kind })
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

// conversionsBetween returns those that an upgrade from one side of a diff to the other goes through.
func (a *app) conversionsBetween(ctx context.Context, old, now string, own []release.Conversion) ([]release.Conversion, error) {
	var from release.Version
	history, err := a.historyOf(ctx, now, from)
	if err == nil && len(history) > 0 && registry.IsReference(old) {
		var r *registry.Release
		if r, err = a.releaseOf(ctx, old); err == nil {
			from = r.Version
		}
	}
	return convert.Passed(convert.Overridden(history, own), from), err
}
