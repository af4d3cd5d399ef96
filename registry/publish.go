package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/diff"
)

// A Publication is the outcome of publishing a draft.
type Publication struct {
	*Release
	// Existed is set where the same content was published already.
	Existed bool
	// Breaks are those that were allowed, or that refused the release. They are
	// not looked for where the gate is lifted, except in a dry run.
	Breaks []Break
	// Gaps are what the standard channel has and the experimental one lacks.
	Gaps []diff.Change
}

// PublishOptions change how a draft is published. The zero value works.
type PublishOptions struct {
	// AllowBreaking lifts the compatibility gate. It leaves no trace in the artifact.
	AllowBreaking bool
	// DryRun runs every check and pushes nothing.
	DryRun bool
}

// Publish validates a draft and pushes it to the repository of ref. The release
// appears whole or not at all. If its version is there with other content, the
// error is [ErrImmutable]. If it breaks compatibility the error is [ErrBreaking],
// and comes with a Publication that says how.
func (c *Client) Publish(ctx context.Context, ref Reference, draft *Draft, opts PublishOptions) (_ *Publication, err error) {
	if ref.digest != "" || !ref.version.IsZero() && ref.version != draft.Version {
		return nil, fmt.Errorf("%s does not name the release %s: give the repository alone", ref, draft.Version)
	}
	a, err := draft.build(ctx, (*bundle.Bundle).Validate)
	if err != nil {
		return nil, err
	}
	gaps, err := draft.gaps(ctx)
	if err != nil {
		return nil, err
	}

	ref = ref.At(draft.Version)
	defer blame(ref, &err)
	if ctx, err = c.AsPublisher(ctx, ref, opts.DryRun); err != nil {
		return nil, err
	}
	s, err := c.open(ctx, ref)
	if err != nil {
		return nil, err
	}
	existing, err := readRelease(ctx, s, ref)
	switch {
	case err == nil && a.hasContentOf(existing):
		return &Publication{Release: existing, Existed: true, Gaps: gaps}, nil
	case err == nil:
		return nil, fmt.Errorf("it is published with other content, and %w: publish the change as a new version", ErrImmutable)
	case errors.Is(err, errForeign):
		return nil, fmt.Errorf("publish to a repository of its own, since that tag is %w", err)
	case !errors.Is(err, errNoSuchRelease):
		return nil, err
	}

	listing, err := c.List(ctx, ref.Repository(), "")
	if err != nil && !errors.Is(err, ErrNoReleases) {
		return nil, err
	}
	history := listing.Releases
	if len(history) > 0 && history[0].Export != draft.Export {
		return nil, fmt.Errorf("the repository holds the export %s: publish %s to a repository of its own", history[0].Export, draft.Export)
	}
	if err := c.checkConversions(ctx, draft, history); err != nil {
		return nil, err
	}
	if !opts.AllowBreaking {
		if err := checkNeighbours(draft, listing); err != nil {
			return nil, err
		}
	}
	p := &Publication{Release: a.release(ref), Gaps: gaps}
	if !opts.AllowBreaking || opts.DryRun {
		if p.Breaks, err = c.DraftBreaks(ctx, draft, history); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(p.Breaks, Break.isRefused) && !opts.AllowBreaking {
		return p, ErrBreaking
	}
	if opts.DryRun {
		return p, nil
	}
	if err := a.push(ctx, s, tagOf(draft.Version)); errors.Is(err, errFrozenTag) {
		return nil, fmt.Errorf("%w. An earlier run wrote it, and %w: publish the change as a new version", err, ErrImmutable)
	} else if err != nil {
		return nil, err
	}
	published, err := readRelease(ctx, s, ref)
	if err != nil {
		return nil, err
	}
	if !a.hasContentOf(published) {
		return nil, errOvertaken
	}
	// Its publisher knows best what a tag holds, whatever it held before.
	entries := map[string][]byte{}
	err = c.noteRelease(ref, published, entries)
	c.writeCache(ref, entries)
	p.Release = published
	return p, err
}

// release is what a reader of the artifact would find.
func (a *artifact) release(ref Reference) *Release {
	first := a.channels[0].summary
	r := &Release{Export: first.Export, Version: first.Version, Digest: a.index.Digest.String(), repository: ref.Repository()}
	for _, c := range a.channels {
		r.Channels = append(r.Channels, c.summary.channel(r.Digest, c.config.Descriptor, c.layer.Descriptor))
	}
	return r
}

// hasContentOf compares summaries, which hold the digest of the plain files.
// The layers themselves may differ, as compressors do.
func (a *artifact) hasContentOf(r *Release) bool {
	return slices.EqualFunc(a.channels, r.Channels, func(ours packedChannel, theirs Channel) bool {
		return ours.config.Digest == theirs.config.Digest
	})
}

// push writes each part before what refers to it, and so the index last.
func (a *artifact) push(ctx context.Context, s store, tag string) error {
	var blobs []blob
	for _, c := range a.channels {
		blobs = append(blobs, c.config)
		if !slices.ContainsFunc(blobs, func(b blob) bool { return b.Digest == c.layer.Digest }) {
			blobs = append(blobs, c.layer)
		}
	}
	err := parallel.Each(ctx, len(blobs), blobs, func(ctx context.Context, b blob) error { return b.push(ctx, s) })
	if err != nil {
		return err
	}
	// Registries cannot write a tag on condition, so this only narrows a race to the last few requests.
	if rival, err := s.Resolve(ctx, tag); err == nil && rival.Digest != a.index.Digest {
		return nil // Publish compares their content.
	} else if err != nil && !isNotFound(err) {
		return err
	}
	for _, c := range a.channels {
		if err := c.manifest.pushAs(ctx, s, channelTag(c.summary.ID)); err != nil {
			return err
		}
	}
	if err := tagConversions(ctx, s, a.release(Reference{}), a.index); err != nil {
		return err
	}
	return a.index.pushAs(ctx, s, tag)
}
