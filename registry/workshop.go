package registry

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"k8s.io/utils/lru"
	"oras.land/oras-go/v2/errdef"

	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

const (
	// draftsAtOnce bounds the releases that one client makes side by side, since each takes tens of megabytes.
	draftsAtOnce = 2
	// artifactsKept is how many of those stay in memory, for their parts to be fetched.
	artifactsKept = 2 * releasesAtOnce
)

// A workshop is the store of an [Origin]. It makes a release when its tag is fetched.
type workshop struct {
	client *Client
	ref    Reference
	origin Origin
	// artifacts are by version, and parts tells the version of each blob that was made.
	artifacts *lru.Cache
	parts     sync.Map
}

// An outcome is what was made of one revision. Its JSON form is part of the cache's format.
type outcome struct {
	Revision string        `json:"revision"`
	Digest   digest.Digest `json:"digest,omitempty"`
	Stray    StrayError    `json:"stray,omitempty"`
}

// A revision is the key under which a client remembers that nothing can be made of it.
type revision struct {
	Reference
	id string
}

func newWorkshop(c *Client, ref Reference, origin Origin) *workshop {
	return &workshop{client: c, ref: ref, origin: origin, artifacts: lru.New(artifactsKept)}
}

func (w *workshop) Tags(ctx context.Context, _ string, page func([]string) error) error {
	versions, err := w.origin.Versions(ctx)
	if err != nil {
		return err
	}
	tags := make([]string, len(versions))
	for i, version := range versions {
		tags[i] = tagOf(version)
	}
	return page(tags)
}

// Resolve makes nothing where the version's revision is the one that was made before.
func (w *workshop) Resolve(ctx context.Context, reference string) (ocispec.Descriptor, error) {
	version, before, err := w.lookUp(ctx, reference)
	if err != nil || before.Digest != "" {
		return ocispec.Descriptor{Digest: before.Digest}, err
	}
	a, err := w.artifact(ctx, version, before.Revision)
	if err != nil {
		return ocispec.Descriptor{}, err
	}
	return a.index.Descriptor, nil
}

func (w *workshop) FetchReference(ctx context.Context, reference string) (ocispec.Descriptor, io.ReadCloser, error) {
	version, before, err := w.lookUp(ctx, reference)
	if err != nil {
		return ocispec.Descriptor{}, nil, err
	}
	a, err := w.artifact(ctx, version, before.Revision)
	if err != nil {
		return ocispec.Descriptor{}, nil, err
	}
	return a.index.Descriptor, io.NopCloser(bytes.NewReader(a.index.data)), nil
}

func (w *workshop) Fetch(ctx context.Context, desc ocispec.Descriptor) (io.ReadCloser, error) {
	a, err := w.artifactWith(ctx, desc.Digest)
	if err != nil {
		return nil, err
	}
	for _, b := range a.blobs() {
		if b.Digest == desc.Digest {
			return io.NopCloser(bytes.NewReader(b.data)), nil
		}
	}
	return nil, errdef.ErrNotFound
}

func (w *workshop) Exists(_ context.Context, desc ocispec.Descriptor) (bool, error) {
	return !w.versionWith(desc.Digest).IsZero(), nil
}

// Referrers lists none, since nobody has signed what is made here.
func (*workshop) Referrers(context.Context, ocispec.Descriptor, string, func([]ocispec.Descriptor) error) error {
	return nil
}

func (*workshop) Push(context.Context, ocispec.Descriptor, io.Reader) error { return errReadOnly }

func (*workshop) PushReference(context.Context, ocispec.Descriptor, io.Reader, string) error {
	return errReadOnly
}

// lookUp returns the version that a tag or a digest belongs to, its revision, and what is known to come of that.
func (w *workshop) lookUp(ctx context.Context, reference string) (version release.Version, known outcome, err error) {
	version, isTag := versionOf(reference)
	if !isTag {
		version = w.versionWith(digest.Digest(reference))
	}
	listed, err := w.origin.Versions(ctx)
	if err != nil {
		return version, known, Outage(err)
	} else if !slices.Contains(listed, version) {
		return version, known, errdef.ErrNotFound
	}
	now, err := w.origin.Revision(ctx, version)
	if err != nil {
		return version, known, Outage(err)
	}
	if fault, failed := w.client.memory().faults.Load(revision{w.ref.At(version), now}); failed {
		return version, known, fault.(error)
	}
	_ = json.Unmarshal(w.client.readCache(w.ref, madePrefix+version.String()), &known) // Nothing is known then.
	if known.Revision != now || now == "" {
		return version, outcome{Revision: now}, nil
	}
	if known.Stray != "" {
		return version, known, known.Stray
	}
	return version, known, nil
}

// versionWith returns the version that has a blob, or zero. Of those that another run made, it knows the indexes and layers.
func (w *workshop) versionWith(blob digest.Digest) release.Version {
	if version, ok := w.parts.Load(blob); ok {
		return version.(release.Version)
	}
	for _, known := range w.client.memory().releases.Range {
		if r := known.(*Release); r.repository == w.ref &&
			(r.Digest == blob.String() || slices.ContainsFunc(r.Channels, func(c Channel) bool { return c.layer.Digest == blob })) {
			return r.Version
		}
	}
	return release.Version{}
}

// artifactWith asks the origin nothing while the artifact is in memory.
func (w *workshop) artifactWith(ctx context.Context, blob digest.Digest) (*artifact, error) {
	if a, ok := w.artifacts.Get(w.versionWith(blob)); ok {
		return a.(*artifact), nil
	}
	version, before, err := w.lookUp(ctx, blob.String())
	if err != nil {
		return nil, err
	}
	return w.artifact(ctx, version, before.Revision)
}

func (w *workshop) artifact(ctx context.Context, version release.Version, id string) (*artifact, error) {
	if a, ok := w.artifacts.Get(version); ok {
		return a.(*artifact), nil
	}
	a, err := w.make(ctx, version)
	if _, out := errors.AsType[outage](err); out || ctx.Err() != nil {
		return nil, errors.Join(err, ctx.Err())
	}
	made, entries := outcome{Revision: id}, map[string][]byte{}
	switch {
	case err == nil:
		w.artifacts.Add(version, a)
		made.Digest = a.index.Digest
		for _, b := range a.blobs() {
			w.parts.Store(b.Digest, version)
		}
		// Or else pulling it would fetch the version again.
		for _, c := range a.channels {
			entries[layerPrefix+c.layer.Digest.String()] = c.layer.data
		}
	case errors.Is(err, errStray):
		made.Stray = StrayError(err.Error())
	default:
		// A later crdpm may well read it, so this is not for the disk.
		if id != "" {
			w.client.memory().faults.Store(revision{w.ref.At(version), id}, err)
		}
		return nil, err
	}
	entries[madePrefix+version.String()], _ = json.Marshal(made) // It has only strings.
	w.client.writeCache(w.ref, entries)
	return a, err
}

func (w *workshop) make(ctx context.Context, version release.Version) (*artifact, error) {
	benches := w.client.memory().benches
	if err := benches.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer benches.Release(1)
	draft, err := w.origin.Draft(ctx, version)
	if err != nil {
		return nil, err
	}
	// Compiling the CEL rules would take as long as all else, and a plan has each CRD tried before it is written.
	return draft.build(ctx, (*bundle.Bundle).Screen)
}

func (a *artifact) blobs() []blob {
	all := []blob{a.index}
	for _, c := range a.channels {
		all = append(all, c.manifest, c.config, c.layer)
	}
	return all
}
