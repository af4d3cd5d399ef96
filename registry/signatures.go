package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	orasregistry "oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"

	"github.com/crdpm/crdpm/internal/upstream/signature"
)

// Limits on what is attached to one release.
const (
	maxReferrers     = 256
	maxSignatures    = 64
	maxSignatureSize = 128 << 10
)

const dockerManifestMediaType = "application/vnd.docker.distribution.manifest.v2+json"

// referrersTag lists what refers to a digest in a registry without the referrers API.
func referrersTag(subject digest.Digest) string {
	return strings.Replace(subject.String(), ":", "-", 1)
}

// signatureTag holds the signatures of a digest in cosign's older format, one a layer.
func signatureTag(subject digest.Digest) string { return referrersTag(subject) + ".sig" }

// A signatureManifest is a manifest that holds signatures.
type signatureManifest struct {
	blob
	ocispec.Manifest
}

// signatures returns the layers that may be some. One beyond the limit is something else, such as an SBOM.
func (m *signatureManifest) signatures() []ocispec.Descriptor {
	return slices.DeleteFunc(slices.Clone(m.Layers), func(layer ocispec.Descriptor) bool {
		return !signature.IsLayer(layer.MediaType, m.Annotations) || layer.Size > maxSignatureSize
	})
}

// A signatureFinder finds the signatures in one repository. It goes by one
// listing of the tags, so that a release with none costs at most one request.
type signatureFinder struct {
	store
	tags map[string]bool
	// hasAPI is unset for a registry that tells of referrers only by tag.
	hasAPI bool
}

// newSignatureFinder needs one of the repository's releases. Quay answers a
// question about any other digest just as a registry without the referrers API does.
func newSignatureFinder(ctx context.Context, s store, known *Release) (*signatureFinder, error) {
	f := &signatureFinder{store: s, tags: map[string]bool{}, hasAPI: true}
	err := eachTag(ctx, s, func(tag string) { f.tags[tag] = true })
	if repository, ok := s.(*remote.Repository); ok && err == nil {
		// The first question settles for good what the registry can do.
		_, err = referrers(ctx, s, digest.Digest(known.Digest))
		f.hasAPI = repository.SetReferrersCapability(true) == nil
	}
	if err != nil {
		return nil, fmt.Errorf("looking for signatures: %w", err)
	}
	return f, nil
}

// find returns the referrers of a release that hold signatures, and its
// manifest of the older format, which is nil if it has none.
func (f *signatureFinder) find(
	ctx context.Context, subject digest.Digest,
) (referring []*signatureManifest, tagged *signatureManifest, err error) {
	listed, err := f.referrers(ctx, subject)
	if err != nil {
		return nil, nil, err
	}
	count := 0
	for _, desc := range listed {
		// The listed artifactType is no guide: through the tag it is empty, or that of the config.
		m, err := readSignatureManifest(ctx, f, desc.Digest.String())
		if err != nil {
			return nil, nil, err
		}
		if m != nil && m.Subject != nil && m.Subject.Digest == subject && len(m.signatures()) > 0 {
			referring = append(referring, m)
			count += len(m.Layers)
		}
	}
	if f.tags[signatureTag(subject)] {
		if tagged, err = readSignatureManifest(ctx, f, signatureTag(subject)); err != nil {
			return nil, nil, err
		} else if tagged != nil {
			count += len(tagged.Layers)
		}
	}
	if count > maxSignatures {
		return nil, nil, fmt.Errorf("it has %d signatures, and the limit is %d", count, maxSignatures)
	}
	return referring, tagged, nil
}

// referrers reads the tag even where there is the API, which a registry may have gained since the signing.
func (f *signatureFinder) referrers(ctx context.Context, subject digest.Digest) (listed []ocispec.Descriptor, err error) {
	if f.hasAPI {
		if listed, err = referrers(ctx, f.store, subject); err != nil {
			return nil, err
		}
	}
	if !f.tags[referrersTag(subject)] {
		return listed, nil
	}
	b, err := readManifest(ctx, f, referrersTag(subject))
	if isNotFound(err) {
		return listed, nil
	}
	var index ocispec.Index
	if err == nil {
		err = json.Unmarshal(b.data, &index)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", referrersTag(subject), err)
	}
	return addReferrers(listed, index.Manifests)
}

// referrers lists what refers to a digest, unfiltered.
func referrers(ctx context.Context, s store, subject digest.Digest) (listed []ocispec.Descriptor, err error) {
	pages := 0
	list := func() error {
		return s.(orasregistry.ReferrerLister).Referrers(ctx, ocispec.Descriptor{Digest: subject}, "", func(page []ocispec.Descriptor) (err error) {
			pages++
			if pages > maxReferrers {
				return errTooManyReferrers
			}
			listed, err = addReferrers(listed, page)
			return err
		})
	}
	err = list()
	if repository, ok := s.(*remote.Repository); ok && isUnknownRoute(err) && repository.SetReferrersCapability(false) == nil {
		err = list()
	}
	return listed, err
}

// isUnknownRoute knows how registries that predate the referrers API answer it, other than with 404.
func isUnknownRoute(err error) bool {
	return hasStatus(err, http.StatusBadRequest, http.StatusMethodNotAllowed, http.StatusNotAcceptable)
}

var errTooManyReferrers = fmt.Errorf("more than %d artifacts refer to it, which is the limit", maxReferrers)

func addReferrers(listed, more []ocispec.Descriptor) ([]ocispec.Descriptor, error) {
	for _, desc := range more {
		if err := desc.Digest.Validate(); err != nil {
			return nil, fmt.Errorf("a referrer's digest %q: %w", desc.Digest, err)
		}
		if !holds(listed, desc.Digest) {
			listed = append(listed, desc)
		}
		if len(listed) > maxReferrers {
			return nil, errTooManyReferrers
		}
	}
	return listed, nil
}

func holds(list []ocispec.Descriptor, wanted digest.Digest) bool {
	return slices.ContainsFunc(list, func(desc ocispec.Descriptor) bool { return desc.Digest == wanted })
}

// readSignatureManifest returns nil for another kind of artifact, and for one
// that is gone: deleting a signature leaves it listed under the referrers tag.
func readSignatureManifest(ctx context.Context, s store, reference string) (*signatureManifest, error) {
	b, err := readManifest(ctx, s, reference)
	if isNotFound(err) || err == nil && b.MediaType != ocispec.MediaTypeImageManifest && b.MediaType != dockerManifestMediaType {
		return nil, nil
	}
	m := &signatureManifest{blob: b}
	if err == nil {
		err = json.Unmarshal(b.data, &m.Manifest)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", reference, err)
	}
	return m, nil
}

// readManifest returns the bytes under a tag or a digest.
func readManifest(ctx context.Context, s store, reference string) (blob, error) {
	desc, body, err := s.FetchReference(ctx, reference)
	if err != nil {
		return blob{}, err
	}
	defer body.Close()
	if desc.Size > maxManifestSize {
		return blob{}, fmt.Errorf("it has %d bytes, and the limit is %d MiB", desc.Size, maxManifestSize>>20)
	}
	data, err := content.ReadAll(body, desc)
	return blob{ocispec.Descriptor{MediaType: desc.MediaType, Digest: desc.Digest, Size: desc.Size}, data}, err
}
