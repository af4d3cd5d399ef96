package helm

import (
	"context"
	"errors"
	"fmt"

	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/internal/upstream/chart"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// Indexed is a chart of a repository with an index.yaml.
type Indexed struct {
	*chart.Repository
	// Registries reads the versions that the index has in a registry.
	Registries *registry.Client
}

func (s Indexed) list(ctx context.Context) (map[release.Version]entry, error) {
	listed, err := s.Versions(ctx)
	entries := map[release.Version]entry{}
	for _, v := range listed {
		// Of two entries for one version, Helm takes the first.
		if version, err := release.ParseVersion(v.Name); err == nil && entries[version].name == "" {
			entries[version] = entry{
				name:     v.Name,
				revision: func(context.Context) (string, error) { return v.Digest, nil },
				files:    func(ctx context.Context) ([]chart.File, error) { return unpack(s.archive(ctx, v)) },
			}
		}
	}
	return entries, registry.Outage(err)
}

func (s Indexed) archive(ctx context.Context, v chart.Version) ([]byte, error) {
	archive, err := s.Fetch(ctx, v)
	if elsewhere, ok := errors.AsType[*chart.ElsewhereError](err); ok {
		ref, err := registry.ParseReference(elsewhere.URL)
		if err != nil {
			return nil, err
		}
		return s.Registries.Chart(ctx, ref.Repository(), v.Name)
	}
	if _, down := errors.AsType[*chart.RemoteError](err); down {
		return nil, registry.Outage(err)
	}
	return archive, err
}

// Pushed is a chart in a registry.
type Pushed struct {
	Client     *registry.Client
	Repository registry.Reference
}

func (s Pushed) list(ctx context.Context) (map[release.Version]entry, error) {
	tags, err := s.Client.ChartTags(ctx, s.Repository)
	entries := map[release.Version]entry{}
	for version, tag := range tags {
		var digest source.Once[string]
		revision := func(ctx context.Context) (string, error) {
			return digest.Get(ctx, func(ctx context.Context) (string, error) { return s.Client.ChartDigest(ctx, s.Repository, tag) })
		}
		entries[version] = entry{tag, revision, func(ctx context.Context) ([]chart.File, error) {
			digest, err := revision(ctx)
			if err != nil {
				return nil, registry.Outage(err)
			}
			return unpack(s.Client.Chart(ctx, s.Repository, digest))
		}}
	}
	return entries, registry.Outage(err)
}

// Local is a chart's folder or archive.
type Local string

func (s Local) list(context.Context) (map[release.Version]entry, error) {
	files, err := chart.ReadPath(string(s))
	if err != nil {
		return nil, err
	}
	metadata, err := chart.MetadataOf(files)
	if err != nil {
		return nil, err
	}
	version, err := release.ParseVersion(metadata.Version)
	if err != nil {
		return nil, fmt.Errorf("its Chart.yaml: %w", err)
	}
	return map[release.Version]entry{version: {
		name:     metadata.Version,
		revision: func(context.Context) (string, error) { return "", nil },
		files:    func(context.Context) ([]chart.File, error) { return files, nil },
	}}, nil
}

func unpack(archive []byte, err error) ([]chart.File, error) {
	if err != nil {
		return nil, err
	}
	return chart.Unpack(archive)
}
