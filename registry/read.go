package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/pkg/release"
)

var errNoSuchRelease = errors.New("no such release is published; `crdpm versions` lists those that are")

// errStray is for a tag that holds a release, but not its own.
var errStray = errors.New("the tag holds the release")

// readRelease reads an index and the summaries of its channels. What is wrong with them is a flaw.
func readRelease(ctx context.Context, s store, ref Reference) (_ *Release, err error) {
	desc, index, err := readIndex(ctx, s, cmp.Or(ref.digest.String(), tagOf(ref.version)))
	defer func() { err = flawed(ctx, err, desc.Digest.String()) }()
	if err != nil {
		return nil, err
	}
	r := &Release{Export: index.Annotations[exportAnnotation], Digest: desc.Digest.String(), repository: ref.Repository()}
	if err := checkName(r.Export); err != nil {
		return nil, err
	}
	if r.Version, err = release.ParseVersion(index.Annotations[ocispec.AnnotationVersion]); err != nil {
		return nil, err
	}
	if !ref.version.IsZero() && r.Version != ref.version {
		return nil, fmt.Errorf("%w %s", errStray, r.Version)
	}

	var manifests []ocispec.Descriptor
	for _, channel := range release.Channels() {
		i := slices.IndexFunc(index.Manifests, func(d ocispec.Descriptor) bool {
			return d.Annotations[channelAnnotation] == string(channel)
		})
		if i >= 0 {
			manifests = append(manifests, index.Manifests[i])
		}
	}
	if len(manifests) == 0 {
		return nil, errors.New("the release has no channel")
	}
	r.Channels, err = parallel.Map(ctx, len(manifests), manifests, func(ctx context.Context, desc ocispec.Descriptor) (Channel, error) {
		return readChannel(ctx, s, r, desc)
	})
	return r, err
}

func readIndex(ctx context.Context, s store, reference string) (desc ocispec.Descriptor, index ocispec.Index, err error) {
	desc, body, err := s.FetchReference(ctx, reference)
	if isNotFound(err) {
		return desc, index, errNoSuchRelease
	}
	if err != nil {
		return desc, index, fetching(s, err)
	}
	defer body.Close()
	if desc.Size > maxManifestSize && desc.MediaType == ocispec.MediaTypeImageIndex {
		return desc, index, fmt.Errorf("the index has %d bytes, and the limit is %d MiB", desc.Size, maxManifestSize>>20)
	} else if desc.Size > maxManifestSize {
		return desc, index, errForeign
	}
	data, err := content.ReadAll(body, desc)
	if err != nil {
		return desc, index, fetching(s, err)
	}
	if desc.MediaType != ocispec.MediaTypeImageIndex {
		return desc, index, foreign(data)
	}
	if err := json.Unmarshal(data, &index); err != nil {
		return desc, index, fmt.Errorf("reading the index: %w", err)
	}
	switch format := index.Annotations[formatAnnotation]; format {
	case formatVersion:
		return desc, index, nil
	case "":
		return desc, index, foreign(data)
	default:
		return desc, index, fmt.Errorf("it is in format %q, and this crdpm reads only format %s: upgrade crdpm", format, formatVersion)
	}
}

func readChannel(ctx context.Context, s store, r *Release, desc ocispec.Descriptor) (Channel, error) {
	id := release.ID{Version: r.Version, Channel: release.Channel(desc.Annotations[channelAnnotation])}
	manifest, err := fetchJSON[ocispec.Manifest](ctx, s, desc, maxManifestSize)
	if err != nil {
		return Channel{}, fmt.Errorf("reading the %s manifest: %w", id.Channel, err)
	}
	if manifest.Config.MediaType != summaryMediaType || len(manifest.Layers) != 1 {
		return Channel{}, fmt.Errorf("the %s manifest does not hold one summary and one layer", id.Channel)
	}
	summary, err := fetchJSON[summary](ctx, s, manifest.Config, maxSummarySize)
	if err != nil {
		return Channel{}, fmt.Errorf("reading the %s summary: %w", id.Channel, err)
	}
	if summary.Export != r.Export || summary.ID != id {
		return Channel{}, fmt.Errorf("the %s summary is that of another release", id.Channel)
	}
	slices.SortFunc(summary.CRDs, func(a, b release.CRD) int { return cmp.Compare(a.Name, b.Name) })
	if err := summary.check(); err != nil {
		return Channel{}, fmt.Errorf("the %s summary: %w", id.Channel, err)
	}
	return summary.channel(r.Digest, manifest.Config, manifest.Layers[0]), nil
}

// check refuses what decodes, and yet would mislead the solver or the cache. The CRDs must be sorted.
func (s *summary) check() error {
	for _, need := range s.Requires {
		if err := checkName(need.Export); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(s.Retracts, func(r release.Retraction) bool { return r.Version.IsZero() }) {
		return errors.New("a retraction names no version")
	}
	for i, crd := range s.CRDs {
		if i > 0 && crd.Name == s.CRDs[i-1].Name {
			return fmt.Errorf("it lists the CRD %q twice", crd.Name)
		}
	}
	return nil
}

func fetchJSON[T ocispec.Manifest | summary](ctx context.Context, s store, desc ocispec.Descriptor, limit int64) (value T, err error) {
	data, err := fetch(ctx, s, desc, limit)
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(data, &value)
	return value, err
}

func fetch(ctx context.Context, s store, desc ocispec.Descriptor, limit int64) ([]byte, error) {
	if err := desc.Digest.Validate(); err != nil {
		return nil, fmt.Errorf("digest %q: %w", desc.Digest, err)
	}
	if desc.Size > limit {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d MiB", desc.Size, limit>>20)
	}
	data, err := content.FetchAll(ctx, s, desc)
	return data, fetching(s, err)
}
