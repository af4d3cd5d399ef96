package registry

import (
	"bytes"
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

	"github.com/natefinch/atomic"
	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/rogpeppe/go-internal/lockedfile"
	"oras.land/oras-go/v2/content/oci"
	"oras.land/oras-go/v2/errdef"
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
	// referring holds the manifests of the index by their subject, once somebody asks.
	referring map[digest.Digest][]ocispec.Descriptor
	// sorted are the manifests that have been looked at for that.
	sorted map[digest.Digest]bool
}

func openLayout(dir string) (*layout, error) {
	blobs, err := oci.NewStorage(dir)
	if err != nil {
		return nil, err
	}
	l := &layout{Storage: blobs, dir: dir, referring: map[digest.Digest][]ocispec.Descriptor{}, sorted: map[digest.Digest]bool{}}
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
		if tag := tagIn(desc); tag != "" {
			tags = append(tags, tag)
		}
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

// Referrers lists the manifests of the index whose subject is desc, whatever their type.
func (l *layout) Referrers(ctx context.Context, desc ocispec.Descriptor, _ string, page func([]ocispec.Descriptor) error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, listed := range l.index.Manifests {
		if listed.MediaType != ocispec.MediaTypeImageManifest || l.sorted[listed.Digest] {
			continue
		}
		manifest, err := fetchJSON[ocispec.Manifest](ctx, l, listed, maxManifestSize)
		// One that is gone refers to nothing. One with a tag is another release's, and is missed by whoever needs it.
		if err != nil && !isNotFound(err) && tagIn(listed) == "" {
			return fmt.Errorf("reading %s: %w", listed.Digest, err)
		}
		l.sorted[listed.Digest] = true
		if manifest.Subject != nil {
			l.referring[manifest.Subject.Digest] = append(l.referring[manifest.Subject.Digest], listed)
		}
	}
	return page(l.referring[desc.Digest])
}

// PushReference stores a manifest under a tag. It never moves a version's tag.
func (l *layout) PushReference(ctx context.Context, desc ocispec.Descriptor, body io.Reader, tag string) error {
	return l.add(ctx, desc, body, func(listed []ocispec.Descriptor) ([]ocispec.Descriptor, error) {
		if i := slices.IndexFunc(listed, func(d ocispec.Descriptor) bool { return tagIn(d) == tag }); i >= 0 {
			if _, isVersion := versionOf(tag); isVersion && listed[i].Digest != desc.Digest {
				return nil, errOvertaken
			}
			listed = slices.Delete(listed, i, i+1)
		}
		desc.Annotations = map[string]string{ocispec.AnnotationRefName: tag}
		return append(listed, desc), nil
	})
}

// pushReferrer lists a manifest with no tag, which is where oras looks for referrers too.
func (l *layout) pushReferrer(ctx context.Context, desc ocispec.Descriptor, body io.Reader) error {
	return l.add(ctx, desc, body, func(listed []ocispec.Descriptor) ([]ocispec.Descriptor, error) {
		if holds(listed, desc.Digest) {
			return listed, nil
		}
		return append(listed, desc), nil
	})
}

// add stores a manifest, and then edits the index as it is on disk, under a lock.
func (l *layout) add(
	ctx context.Context, desc ocispec.Descriptor, body io.Reader, edit func([]ocispec.Descriptor) ([]ocispec.Descriptor, error),
) error {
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
	listed, err := edit(l.index.Manifests)
	if err != nil {
		return err
	}
	l.index.Manifests = listed
	if err := writeJSON(filepath.Join(l.dir, ocispec.ImageLayoutFile), ocispec.ImageLayout{Version: ocispec.ImageLayoutVersion}); err != nil {
		return err
	}
	return writeJSON(filepath.Join(l.dir, ocispec.ImageIndexFile), l.index)
}

func writeJSON[T ocispec.ImageLayout | ocispec.Index](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := atomic.WriteFile(path, bytes.NewReader(append(data, '\n'))); err != nil {
		return err
	}
	return os.Chmod(path, 0o644) // Like the blobs, it is for anyone who can enter the folder.
}
