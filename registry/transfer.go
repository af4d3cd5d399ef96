package registry

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/content"
)

// copyGraph copies what a manifest refers to and the destination lacks, each of at
// most limit bytes. Then it hands the manifest to put, since it may need a tag.
func (m *mirror) copyGraph(ctx context.Context, root ocispec.Descriptor, limit int64, put func(blob) error) error {
	t := transfer{m, root, limit, put}
	err := oras.CopyGraph(ctx, t, t, root, oras.CopyGraphOptions{Concurrency: 1, MaxMetadataBytes: maxManifestSize})
	if failure, ok := errors.AsType[*oras.CopyError](err); ok {
		return failure.Err // It names its side already.
	}
	return err
}

// A transfer is both ends of a copy. It holds each blob in memory, since
// oras-go cannot repeat the upload of a stream when a registry throttles it.
type transfer struct {
	*mirror
	root  ocispec.Descriptor
	limit int64
	put   func(blob) error
}

func (t transfer) Exists(ctx context.Context, desc ocispec.Descriptor) (bool, error) {
	if desc.Digest == t.root.Digest {
		return false, nil // It may be there, and lack its tag.
	}
	return t.destination.Exists(ctx, desc)
}

func (t transfer) Fetch(ctx context.Context, desc ocispec.Descriptor) (_ io.ReadCloser, err error) {
	defer blame(t.from, &err)
	data, err := fetch(ctx, t.source.store, desc, t.limit)
	return io.NopCloser(bytes.NewReader(data)), err
}

func (t transfer) Push(ctx context.Context, desc ocispec.Descriptor, body io.Reader) error {
	data, err := content.ReadAll(body, desc)
	switch {
	case err != nil:
		return err
	case desc.Digest == t.root.Digest:
		return t.put(blob{desc, data})
	}
	// Releases share blobs. While Distribution takes one a second time, it refuses a manifest that refers to it.
	once, _ := t.uploads.LoadOrStore(desc.Digest, sync.OnceValue(func() error { return blob{desc, data}.push(ctx, t.destination) }))
	return once.(func() error)()
}
