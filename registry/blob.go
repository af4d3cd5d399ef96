package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
)

// A blob is some bytes and their descriptor.
type blob struct {
	ocispec.Descriptor
	data []byte
}

func newBlob(mediaType string, data []byte, limit int) (blob, error) {
	if len(data) > limit {
		return blob{}, fmt.Errorf("its %s would have %d bytes, and the limit is %d MiB", mediaType, len(data), limit>>20)
	}
	return blob{content.NewDescriptorFromBytes(mediaType, data), data}, nil
}

func jsonBlob[T ocispec.Index | ocispec.Manifest | summary](mediaType string, value T, limit int) (blob, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return blob{}, err
	}
	return newBlob(mediaType, data, limit)
}

// push succeeds where the store has the blob already.
func (b blob) push(ctx context.Context, s store) error {
	err := s.Push(ctx, b.Descriptor, bytes.NewReader(b.data))
	if hasStatus(err, http.StatusPreconditionFailed) {
		if there, _ := s.Exists(ctx, b.Descriptor); there {
			return nil
		}
	}
	if errors.Is(err, errdef.ErrAlreadyExists) {
		return nil
	}
	return err
}

var errFrozenTag = errors.New("the registry keeps it immutable (412)")

// pushAs stores a manifest under a tag. Harbor refuses a second write of an immutable tag even
// with the same content, as that of a run which finishes an interrupted one.
func (b blob) pushAs(ctx context.Context, s store, tag string) error {
	refusal := s.PushReference(ctx, b.Descriptor, bytes.NewReader(b.data), tag)
	if !hasStatus(refusal, http.StatusPreconditionFailed) {
		return refusal
	}
	switch there, err := s.Resolve(ctx, tag); {
	case isNotFound(err):
		return refusal
	case err != nil:
		return err
	case there.Digest != b.Digest:
		return fmt.Errorf("the tag %s holds other content, and %w", tag, errFrozenTag)
	}
	return nil
}
