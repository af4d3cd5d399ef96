package registry

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/text"
	"github.com/crdpm/crdpm/pkg/release"
)

// releasesAtOnce bounds the releases that are copied side by side, each with a layer in memory.
const releasesAtOnce = 8

// MirrorOptions change what is mirrored. The zero value works.
type MirrorOptions struct {
	// Versions limits the releases. If it is set, a pre-release is copied only where it asks for one.
	Versions release.Constraint
	// Progress, if set, hears of each release once it is done, and of one at a time.
	Progress func(m Mirrored, done, total int)
}

func (o MirrorOptions) selects(v release.Version) bool {
	return o.Versions.IsZero() || o.Versions.Invites(v)
}

// Mirrored is a release that the destination has now.
type Mirrored struct {
	Version release.Version `json:"version"`
	Digest  string          `json:"digest"`
	// Existed is set where the destination had it already.
	Existed bool `json:"existed"`
	// Signatures counts those at the source, and NewSignatures those of them that the destination lacked.
	Signatures    int `json:"signatures"`
	NewSignatures int `json:"newSignatures"`
}

// Mirror copies the releases that from names, byte for byte and with their
// signatures, and returns them lowest first. Each appears whole or not at all,
// and a further call copies only what is missing. If the destination has one of
// the versions with another digest, the error is [ErrImmutable] and nothing is copied.
func (c *Client) Mirror(ctx context.Context, from, to Reference, opts MirrorOptions) (_ []Mirrored, err error) {
	if to.IsRelease() {
		return nil, fmt.Errorf("%s names a release, but each keeps its version: give the repository alone", to)
	}
	listing, err := c.List(ctx, from, "")
	if err != nil {
		return nil, err
	}
	for _, b := range listing.Unread() {
		if opts.selects(b.Version) {
			return nil, b.Needed(fmt.Sprintf("it is to be copied. Leave it out with a constraint such as \"!=%s\"", b.Version))
		}
	}
	releases := slices.DeleteFunc(listing.Releases, func(r *Release) bool { return !opts.selects(r.Version) })
	if len(releases) == 0 {
		return nil, fmt.Errorf("%s has no release within %s", from, cmp.Or(opts.Versions.String(), "*"))
	}
	m := &mirror{client: c, from: from.Repository(), to: to}
	if err := m.open(ctx, releases[0]); err != nil {
		return nil, err
	}
	if ctx, err = c.AsPublisher(ctx, to, false); err != nil {
		return nil, err
	}
	if err := m.check(ctx, releases); err != nil {
		return nil, err
	}

	var mu sync.Mutex
	done := 0
	return parallel.Map(ctx, releasesAtOnce, releases, func(ctx context.Context, r *Release) (Mirrored, error) {
		mirrored, err := m.copyRelease(ctx, r)
		mu.Lock()
		defer mu.Unlock()
		if err == nil && opts.Progress != nil {
			done++
			opts.Progress(mirrored, done, len(releases))
		}
		return mirrored, err
	})
}

// A mirror copies from one repository to another. Its methods blame the source
// for what they read there, and all else is the destination's.
type mirror struct {
	client      *Client
	from, to    Reference
	source      *signatureFinder
	destination store
	// uploads holds, for each digest, the one call that pushes it.
	uploads sync.Map
}

func (m *mirror) open(ctx context.Context, first *Release) (err error) {
	defer blame(m.to, &err)
	source, err := m.client.open(ctx, m.from)
	if err == nil {
		m.source, err = newSignatureFinder(ctx, source, first)
	}
	blame(m.from, &err)
	if err == nil {
		m.destination, err = m.client.open(ctx, m.to)
	}
	return err
}

// check refuses a destination that holds another export, or other content under one of the versions,
// and a release that is not fit to be published.
func (m *mirror) check(ctx context.Context, releases []*Release) (err error) {
	defer blame(m.to, &err)
	tags, err := listTags(ctx, m.destination)
	if err != nil {
		return err
	}
	for _, version := range slices.Backward(tags.Versions) {
		r, err := readRelease(ctx, m.destination, m.to.At(version))
		if _, flawed := errors.AsType[*flaw](err); flawed {
			continue
		}
		if err != nil {
			return fmt.Errorf("reading %s: %w", version, err)
		}
		if r.Export != releases[0].Export {
			return fmt.Errorf("the repository holds the export %s: mirror %s to a repository of its own", r.Export, releases[0].Export)
		}
		break
	}
	clashes, err := parallel.Map(ctx, requestsAtOnce, releases, func(ctx context.Context, r *Release) (string, error) {
		if !slices.Contains(tags.Versions, r.Version) {
			return "", nil
		}
		_, err := m.has(ctx, r)
		if errors.Is(err, ErrImmutable) {
			return r.Version.String(), nil
		}
		return "", err
	})
	if clashes = slices.DeleteFunc(clashes, func(version string) bool { return version == "" }); len(clashes) > 0 {
		return fmt.Errorf("it has %s with other content, and %w: leave that out with a constraint such as \"!=%s\"",
			text.List(clashes, 5), ErrImmutable, clashes[0])
	}
	if err != nil || !m.from.IsMade() {
		return err
	}
	missing := slices.DeleteFunc(slices.Clone(releases), func(r *Release) bool { return slices.Contains(tags.Versions, r.Version) })
	return parallel.Each(ctx, draftsAtOnce, missing, m.validate)
}

// validate holds a release that was made on demand to what [Client.Publish] asks, since its copy is for good.
func (m *mirror) validate(ctx context.Context, r *Release) (err error) {
	defer blame(r.Reference(), &err)
	for _, channel := range r.Channels {
		b, err := m.client.Pull(ctx, r, channel.Channel)
		if err != nil {
			return err
		}
		if err := b.Validate(ctx); err != nil {
			return fmt.Errorf("%w\nLeave it out with a constraint such as \"!=%s\"", err, r.Version)
		}
	}
	return nil
}

// has reports whether the destination has the release under its version.
func (m *mirror) has(ctx context.Context, r *Release) (bool, error) {
	desc, err := m.destination.Resolve(ctx, tagOf(r.Version))
	switch {
	case isNotFound(err):
		return false, nil
	case err == nil && desc.Digest.String() != r.Digest:
		return false, errOvertaken
	}
	return err == nil, err
}

// copyRelease writes the version's tag last, so that no reader sees the release without its signatures.
func (m *mirror) copyRelease(ctx context.Context, r *Release) (mirrored Mirrored, err error) {
	defer blame(m.to.At(r.Version), &err)
	mirrored = Mirrored{Version: r.Version, Digest: r.Digest}
	if mirrored.Existed, err = m.has(ctx, r); err == nil && !mirrored.Existed {
		err = m.client.Confirm(ctx, r)
	}
	if err != nil {
		return mirrored, err
	}
	index, channels, err := m.readIndex(ctx, r)
	if err != nil {
		return mirrored, err
	}
	for _, desc := range channels {
		if err := m.copyChannel(ctx, r, desc); err != nil {
			return mirrored, err
		}
	}
	if err := tagConversions(ctx, m.destination, r, index); err != nil {
		return mirrored, err
	}
	if !mirrored.Existed {
		// Some registries take a signature only of what they have.
		if err := index.push(ctx, m.destination); err != nil {
			return mirrored, err
		}
	}
	if mirrored.Signatures, mirrored.NewSignatures, err = m.copySignatures(ctx, r, index.Digest); err != nil || mirrored.Existed {
		return mirrored, err
	}

	// A registry has no write on a condition, so the tag is looked at just before, and after.
	if there, err := m.has(ctx, r); err != nil || there {
		return mirrored, err
	}
	if err := index.pushAs(ctx, m.destination, tagOf(r.Version)); err != nil {
		return mirrored, err
	}
	_, err = m.has(ctx, r)
	return mirrored, err
}

func (m *mirror) readIndex(ctx context.Context, r *Release) (b blob, channels []ocispec.Descriptor, err error) {
	defer blame(r.Reference(), &err)
	var index ocispec.Index
	if b, err = readManifest(ctx, m.source, r.Digest); err == nil {
		err = json.Unmarshal(b.data, &index)
	}
	return b, index.Manifests, err
}

func (m *mirror) copyChannel(ctx context.Context, r *Release, desc ocispec.Descriptor) error {
	tag := ""
	if channel, err := release.ParseChannel(desc.Annotations[channelAnnotation]); err == nil {
		tag = channelTag(release.ID{Version: r.Version, Channel: channel})
		if there, err := m.destination.Resolve(ctx, tag); err != nil && !isNotFound(err) || there.Digest == desc.Digest {
			return err
		}
	}
	return m.copyGraph(ctx, desc, maxLayerSize, func(manifest blob) error {
		if tag == "" {
			return manifest.push(ctx, m.destination)
		}
		return manifest.pushAs(ctx, m.destination, tag)
	})
}
