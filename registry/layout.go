package registry

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/rogpeppe/go-internal/lockedfile"
	"oras.land/oras-go/v2/content/oci"
	"oras.land/oras-go/v2/errdef"

	"github.com/crdpm/crdpm/internal/atomicfile"
)

// A layout is an OCI image layout in a folder. oras-go keeps its blobs. Its
// index.json is kept here, because oras-go rewrites that file in place and
// without a lock, where a crash or a second writer would lose releases.
type layout struct {
	*oci.Storage
	dir string

	mu sync.Mutex
	// index is as it was last read or written.
	index ocispec.Index
}

func openLayout(dir string) (*layout, error) {
	blobs, err := oci.NewStorage(dir)
	if err != nil {
		return nil, err
	}
	l := &layout{Storage: blobs, dir: dir}
	return l, l.readIndex()
}

func (l *layout) readIndex() error {
	l.index = ocispec.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageIndex}
	data, err := os.ReadFile(filepath.Join(l.dir, ocispec.ImageIndexFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &l.index); err != nil {
		return fmt.Errorf("%s is damaged: %w", ocispec.ImageIndexFile, err)
	}
	return nil
}

func tagIn(desc ocispec.Descriptor) string { return desc.Annotations[ocispec.AnnotationRefName] }

func (l *layout) Tags(_ context.Context, _ string, page func([]string) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var tags []string
	for _, desc := range l.index.Manifests {
		tags = append(tags, tagIn(desc))
	}
	return page(tags)
}

func (l *layout) Resolve(_ context.Context, reference string) (ocispec.Descriptor, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, desc := range l.index.Manifests {
		if tagIn(desc) == reference || desc.Digest.String() == reference {
			return desc, nil
		}
	}
	return ocispec.Descriptor{}, errdef.ErrNotFound
}

func (l *layout) FetchReference(ctx context.Context, reference string) (ocispec.Descriptor, io.ReadCloser, error) {
	desc, err := l.Resolve(ctx, reference)
	if err != nil {
		return desc, nil, err
	}
	body, err := l.Fetch(ctx, desc)
	return desc, body, err
}

// PushReference stores a manifest under a tag. It never moves a version's tag.
func (l *layout) PushReference(ctx context.Context, desc ocispec.Descriptor, body io.Reader, tag string) error {
	if err := l.Push(ctx, desc, body); err != nil && !errors.Is(err, errdef.ErrAlreadyExists) {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	unlock, err := lockedfile.MutexAt(filepath.Join(l.dir, ".lock")).Lock()
	if err != nil {
		return err
	}
	defer unlock()
	if err := l.readIndex(); err != nil {
		return err
	}

	if i := slices.IndexFunc(l.index.Manifests, func(d ocispec.Descriptor) bool { return tagIn(d) == tag }); i >= 0 {
		if _, isVersion := versionOf(tag); isVersion && l.index.Manifests[i].Digest != desc.Digest {
			return fmt.Errorf("it was published meanwhile with other content, and %w", ErrImmutable)
		}
		l.index.Manifests = slices.Delete(l.index.Manifests, i, i+1)
	}
	desc.Annotations = map[string]string{ocispec.AnnotationRefName: tag}
	l.index.Manifests = append(l.index.Manifests, desc)
	if err := writeJSON(filepath.Join(l.dir, ocispec.ImageLayoutFile), ocispec.ImageLayout{Version: ocispec.ImageLayoutVersion}); err != nil {
		return err
	}
	return writeJSON(filepath.Join(l.dir, ocispec.ImageIndexFile), l.index)
}

func writeJSON[T ocispec.ImageLayout | ocispec.Index](path string, value T) error {
	return atomicfile.Write(path, 0o666, func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}
