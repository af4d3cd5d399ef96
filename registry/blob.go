package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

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
	if err := s.Push(ctx, b.Descriptor, bytes.NewReader(b.data)); !errors.Is(err, errdef.ErrAlreadyExists) {
		return err
	}
	return nil
}

// pushAs stores a manifest under a tag.
func (b blob) pushAs(ctx context.Context, s store, tag string) error {
	return s.PushReference(ctx, b.Descriptor, bytes.NewReader(b.data), tag)
}
