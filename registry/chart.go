package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/crdpm/crdpm/internal/upstream/chart"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

// What the cache has under contentKey, once a repository has shown what it holds.
const (
	holdsReleases = "releases"
	holdsChart    = "chart"
)

// HoldsChart reports whether a repository holds a Helm chart in place of releases. It asks each repository only once.
func (c *Client) HoldsChart(ctx context.Context, ref Reference) (_ bool, err error) {
	if ref = ref.Repository(); ref.host == "" {
		return false, nil
	}
	if known, ok := c.memory().contents.Load(ref); ok {
		return known == holdsChart, nil
	}
	content := string(c.readCache(ref, contentKey))
	if content == "" && !c.Offline && c.readCache(ref, versionsKey) == nil {
		defer blame(ref, &err)
		if content, err = c.contentOf(ctx, ref); content == "" {
			return false, err
		}
		c.writeCache(ref, map[string][]byte{contentKey: []byte(content)})
	}
	if content != "" {
		c.memory().contents.Store(ref, content)
	}
	return content == holdsChart, nil
}

// contentOf returns "" for a repository that is empty, or holds something else.
func (c *Client) contentOf(ctx context.Context, ref Reference) (string, error) {
	s, err := c.open(ctx, ref)
	if err != nil {
		return "", err
	}
	tags, hasChannels := map[release.Version]string{}, false
	err = eachTag(ctx, s, func(tag string) {
		noteChartTag(tags, tag)
		hasChannels = hasChannels || slices.ContainsFunc(release.Channels(), func(c release.Channel) bool { return strings.HasPrefix(tag, string(c)+"-v") })
	})
	if hasChannels {
		return holdsReleases, nil
	} else if refusal, ok := errors.AsType[*errcode.ErrorResponse](err); ok && refusal.StatusCode == http.StatusUnauthorized {
		return "", nil // Some registries say that of a repository that does not exist yet.
	} else if err != nil || len(tags) == 0 {
		return "", err
	}
	// What is wrong with that tag is told by whoever needs it.
	if _, err := chartLayer(ctx, s, tags[slices.MaxFunc(slices.Collect(maps.Keys(tags)), release.Version.Compare)]); err == nil {
		return holdsChart, nil
	} else if _, out := errors.AsType[outage](err); out {
		return "", err
	}
	return "", nil
}

// noteChartTag takes a version with or without its v, and prefers the latter, as Helm writes it.
func noteChartTag(tags map[release.Version]string, tag string) {
	if version, err := release.ParseVersion(strings.ReplaceAll(tag, "_", "+")); err == nil && (tags[version] == "" || tag[0] != 'v') {
		tags[version] = tag
	}
}

// ChartTags returns the tag of each version of a chart.
func (c *Client) ChartTags(ctx context.Context, ref Reference) (_ map[release.Version]string, err error) {
	defer blame(ref, &err)
	s, err := c.open(ctx, ref)
	if err != nil {
		return nil, err
	}
	tags := map[release.Version]string{}
	return tags, eachTag(ctx, s, func(tag string) { noteChartTag(tags, tag) })
}

// ChartDigest returns that of the manifest under a tag.
func (c *Client) ChartDigest(ctx context.Context, ref Reference, tag string) (_ string, err error) {
	defer blame(ref, &err)
	s, err := c.open(ctx, ref)
	if err != nil {
		return "", err
	}
	desc, err := s.Resolve(ctx, tag)
	return desc.Digest.String(), err
}

// Chart returns the archive under a tag or a digest. A failure of the registry is an [Outage].
func (c *Client) Chart(ctx context.Context, ref Reference, reference string) (_ []byte, err error) {
	defer blame(ref, &err)
	s, err := c.open(ctx, ref)
	if err != nil {
		return nil, outage{err}
	}
	layer, err := chartLayer(ctx, s, reference)
	if err != nil {
		return nil, err
	}
	return fetch(ctx, s, layer, maxLayerSize)
}

func chartLayer(ctx context.Context, s store, reference string) (layer ocispec.Descriptor, _ error) {
	b, err := readManifest(ctx, s, reference)
	if err != nil {
		return layer, fetching(s, err)
	}
	var manifest ocispec.Manifest
	_ = json.Unmarshal(b.data, &manifest) // It then is no chart.
	i := slices.IndexFunc(manifest.Layers, func(d ocispec.Descriptor) bool { return d.MediaType == chart.ContentMediaType })
	if manifest.Config.MediaType != chart.ConfigMediaType || i < 0 {
		return layer, fmt.Errorf("%s is not a Helm chart", reference)
	}
	return manifest.Layers[i], nil
}

// RenderChart returns the CRDs of a chart, and its version as it spells that.
func RenderChart(ctx context.Context, files []chart.File, opts chart.Options) (_ *bundle.Bundle, version string, _ error) {
	rendered, err := chart.Render(ctx, files, opts)
	if err != nil {
		return nil, "", err
	}
	manifests := make([]bundle.File, len(rendered.Files))
	for i, file := range rendered.Files {
		manifests[i] = bundle.File(file)
	}
	b, err := bundle.LoadFiles(manifests)
	if b == nil && err == nil {
		err = chart.ErrNoCRDs
	}
	return b, rendered.Version, err
}
