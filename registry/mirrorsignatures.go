package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// copySignatures adds the source's signatures of a release to the destination's. It verifies none.
func (m *mirror) copySignatures(ctx context.Context, r *Release, subject digest.Digest) (found, added int, err error) {
	referring, tagged, err := m.source.find(ctx, subject)
	if err != nil {
		return 0, 0, &Error{r.Reference(), fmt.Errorf("reading its signatures: %w", err)}
	}
	var present []ocispec.Descriptor
	if len(referring) > 0 {
		if present, err = referrers(ctx, m.destination, subject); err != nil {
			return 0, 0, err
		}
	}
	for _, manifest := range referring {
		found += len(manifest.signatures())
		if copied, err := m.copyReferrer(ctx, manifest, present); err != nil {
			return 0, 0, err
		} else if copied {
			added += len(manifest.signatures())
		}
	}
	if tagged == nil {
		return found, added, nil
	}
	merged, err := m.mergeTagged(ctx, tagged, signatureTag(subject))
	return found + len(tagged.Layers), added + merged, err
}

// copyReferrer copies a manifest, unless the destination both lists and has it.
func (m *mirror) copyReferrer(ctx context.Context, manifest *signatureManifest, present []ocispec.Descriptor) (copied bool, err error) {
	if holds(present, manifest.Digest) {
		if there, err := m.destination.Exists(ctx, manifest.Descriptor); err != nil || there {
			return false, err
		}
	}
	return true, m.copyGraph(ctx, manifest.Descriptor, maxManifestSize, func(b blob) error {
		if folder, ok := m.destination.(*layout); ok {
			return folder.pushReferrer(ctx, b.Descriptor, bytes.NewReader(b.data))
		}
		return b.push(ctx, m.destination) // oras-go keeps the referrers tag where it is needed.
	})
}

// mergeTagged adds to the one manifest that holds all signatures of the older
// format, and returns how many it added.
func (m *mirror) mergeTagged(ctx context.Context, ours *signatureManifest, tag string) (int, error) {
	theirs, err := readSignatureManifest(ctx, m.destination, tag)
	if err != nil {
		return 0, err
	}
	var present []ocispec.Descriptor
	if theirs != nil {
		present = theirs.Layers
	}
	missing := layersBeyond(ours.Layers, present)
	if len(missing) == 0 {
		return 0, nil
	}
	if total := len(present) + len(missing); total > maxSignatures {
		return 0, fmt.Errorf("it would have %d signatures, and the limit is %d", total, maxSignatures)
	}
	return len(missing), m.copyGraph(ctx, ours.Descriptor, maxManifestSize, func(manifest blob) (err error) {
		if len(layersBeyond(present, ours.Layers)) > 0 {
			if manifest, err = m.extend(ctx, theirs, missing); err != nil {
				return err
			}
		}
		return manifest.pushAs(ctx, m.destination, tag)
	})
}

// layersBeyond goes by the annotations too: two signers sign the same payload.
func layersBeyond(layers, others []ocispec.Descriptor) []ocispec.Descriptor {
	return slices.DeleteFunc(slices.Clone(layers), func(a ocispec.Descriptor) bool {
		return slices.ContainsFunc(others, func(b ocispec.Descriptor) bool {
			return a.Digest == b.Digest && maps.Equal(a.Annotations, b.Annotations)
		})
	})
}

// extend returns a manifest with more layers, having pushed a config that lists them as an image's must.
func (m *mirror) extend(ctx context.Context, old *signatureManifest, more []ocispec.Descriptor) (blob, error) {
	manifest := old.Manifest
	manifest.Layers = slices.Concat(manifest.Layers, more)
	image := ocispec.Image{RootFS: ocispec.RootFS{Type: "layers"}}
	for _, layer := range manifest.Layers {
		image.RootFS.DiffIDs = append(image.RootFS.DiffIDs, layer.Digest)
	}
	data, err := json.Marshal(image)
	if err != nil {
		return blob{}, err
	}
	config, err := newBlob(manifest.Config.MediaType, data, maxManifestSize)
	if err != nil {
		return blob{}, err
	}
	if err := config.push(ctx, m.destination); err != nil {
		return blob{}, err
	}
	manifest.Config = config.Descriptor
	return jsonBlob(old.blob.MediaType, manifest, maxManifestSize)
}
