// Package helm makes releases of the versions of a chart.
package helm

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/internal/source/terms"
	"github.com/crdpm/crdpm/internal/upstream/chart"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// A Shelf is where the versions of one chart are. It marks a failure of a server as a [registry.Outage].
type Shelf interface {
	list(context.Context) (map[release.Version]entry, error)
}

// An entry is one version on a shelf.
type entry struct {
	// name is the version as the shelf spells it.
	name     string
	revision func(context.Context) (string, error)
	files    func(context.Context) ([]chart.File, error)
}

// An Origin is a [registry.Origin]. It lists its shelf once.
type Origin struct {
	Shelf Shelf
	Terms *terms.Terms

	entries source.Once[map[release.Version]entry]
}

// Versions implements [registry.Origin].
func (o *Origin) Versions(ctx context.Context) ([]release.Version, error) {
	entries, err := o.entries.Get(ctx, o.Shelf.list)
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(entries), release.Version.Compare), o.Terms.Skips), err
}

// Revision implements [registry.Origin].
func (o *Origin) Revision(ctx context.Context, version release.Version) (string, error) {
	return o.entries.Value()[version].revision(ctx)
}

// Tag returns a listed version as the shelf spells it.
func (o *Origin) Tag(version release.Version) string { return o.entries.Value()[version].name }

// Draft implements [registry.Origin].
func (o *Origin) Draft(ctx context.Context, version release.Version) (*registry.Draft, error) {
	files, err := o.entries.Value()[version].files(ctx)
	if err != nil {
		return nil, err
	}
	b, claimed, err := registry.RenderChart(ctx, files, o.Terms.Chart)
	if err != nil {
		return nil, err
	}
	if own, _ := release.ParseVersion(claimed); own != version {
		return nil, fmt.Errorf("what is listed under that version is the chart's version %q", claimed)
	}
	return o.Terms.Draft(version, map[release.Channel]*bundle.Bundle{release.Standard: b})
}
