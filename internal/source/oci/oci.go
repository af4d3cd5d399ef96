// Package oci is the source for an OCI registry, or a folder in its layout.
package oci

import (
	"context"
	"errors"
	"slices"

	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// A Source is one repository.
type Source struct {
	Client     *registry.Client
	Repository registry.Reference
	Export     string
	// Signers is nil where any release will do.
	Signers *registry.Signers
	// Stale is set where Client is offline because the registry is down.
	Stale bool
	// Bare is as in [source.Listing].
	Bare bool
	// Amend, if set, lays the owner's terms over those of a candidate, and reports whether to keep it. It is also
	// given each channel of each version beforehand, with no more than an ID. A version of which it keeps none is never read.
	Amend func(*release.Candidate) (keep bool)

	// known is nil until the tags are listed. It has what they tell, and no more.
	known *source.Listing
	// found is what has been read.
	found    registry.Listing
	vacant   error
	releases map[release.Version]*registry.Release
}

// List implements [source.Source]. A folder is read whole, since that costs next to nothing.
func (s *Source) List(ctx context.Context, read ...release.Version) (*source.Listing, error) {
	if s.known == nil {
		if err := s.listTags(ctx); err != nil {
			return nil, source.Failure(err)
		} else if s.Repository.IsFolder() && !s.Bare {
			read = s.known.Versions
		}
	}
	if len(read) > 0 || len(s.known.Versions) == 0 {
		if err := s.read(ctx, read); err != nil {
			return nil, source.Failure(err)
		}
	}
	l, trusted := *s.known, s.found
	if s.Signers != nil {
		var err error
		if trusted, l.Rejected, err = s.verify(ctx, s.found); err != nil {
			return nil, source.Failure(err)
		}
	}
	of := Listing(trusted)
	l.Candidates, l.Unreadable = s.amended(of.Candidates), of.Unreadable
	switch {
	case len(s.found.Releases) > 0:
		l.Export = s.found.Releases[0].Export
	case len(s.found.Bad) > 0:
		l.Empty = source.Failure(s.found.Bad[len(s.found.Bad)-1])
	default:
		l.Empty = source.Failure(s.vacant)
	}
	s.releases = map[release.Version]*registry.Release{}
	for _, r := range trusted.Releases {
		s.releases[r.Version] = r
	}
	return &l, nil
}

func (s *Source) listTags(ctx context.Context) error {
	tags, err := s.Client.Tags(ctx, s.Repository)
	if err != nil {
		return err
	}
	s.known = &source.Listing{Stale: s.Stale, Bare: s.Bare, Converts: tags.Converts}
	for _, version := range tags.Versions {
		var outlines []release.Candidate
		for _, channel := range release.Channels() {
			outlines = append(outlines, release.Candidate{ID: release.ID{Version: version, Channel: channel}})
		}
		if outlines = s.amended(outlines); len(outlines) > 0 {
			s.known.Versions = append(s.known.Versions, version)
		}
		if s.Bare {
			s.known.Outlines = append(s.known.Outlines, outlines...)
		}
	}
	s.known.Unread = s.known.Versions
	return nil
}

// read takes the releases that it has along, which are in memory, since all together decide which export the repository holds.
func (s *Source) read(ctx context.Context, versions []release.Version) error {
	unread := slices.DeleteFunc(slices.Clone(s.known.Unread), func(v release.Version) bool {
		_, asked := slices.BinarySearchFunc(versions, v, release.Version.Compare)
		return asked
	})
	versions = slices.Clone(versions)
	for _, r := range s.found.Releases {
		versions = append(versions, r.Version)
	}
	slices.SortFunc(versions, release.Version.Compare)
	found, err := s.Client.Read(ctx, s.Repository, s.Export, versions)
	if errors.Is(err, registry.ErrNoReleases) {
		s.vacant = err
	} else if err != nil {
		return err
	}
	found.Bad = append(found.Bad, s.found.Bad...)
	slices.SortFunc(found.Bad, byVersion)
	s.found, s.known.Unread = found, unread
	return nil
}

func byVersion(a, b *registry.BadTagError) int { return a.Version.Compare(b.Version) }

func (s *Source) amended(candidates []release.Candidate) (kept []release.Candidate) {
	if s.Amend == nil {
		return candidates
	}
	for _, c := range candidates {
		if s.Amend(&c) {
			kept = append(kept, c)
		}
	}
	return kept
}

// Listing returns the candidates and the unreadable versions of a repository.
func Listing(of registry.Listing) *source.Listing {
	l := &source.Listing{Candidates: registry.Candidates(of.Releases)}
	for _, bad := range of.Bad {
		l.Unreadable = append(l.Unreadable, source.Unreadable{
			Version: bad.Version, Digest: bad.Digest, Stray: bad.Stray, Moved: errors.Is(bad, registry.ErrMoved), Uncached: bad.Uncached(),
			Needed: func(why string) error { return source.Failure(bad.Needed(why)) },
		})
	}
	return l
}

// verify leaves in a listing only what passes spec.verify, or may.
func (s *Source) verify(ctx context.Context, all registry.Listing) (l registry.Listing, rejected []source.Rejected, err error) {
	var rejections []registry.Rejection
	if l.Releases, rejections, err = s.Client.Verify(ctx, all.Releases, s.Signers); err != nil && s.Stale {
		// Nothing new is selected from a stale listing, so the signatures of what is new can wait.
		for _, r := range all.Releases {
			passed, failed, err := s.Client.Verify(ctx, []*registry.Release{r}, s.Signers)
			if err != nil {
				failed = []registry.Rejection{{Release: r, Reason: "its signatures cannot be read", Remedy: "bring the registry back"}}
			}
			l.Releases, rejections = append(l.Releases, passed...), append(rejections, failed...)
		}
		err = ctx.Err()
	}
	if err != nil {
		return l, nil, err
	}
	l.Bad = slices.DeleteFunc(slices.Clone(all.Bad), func(bad *registry.BadTagError) bool { return s.Client.Unsigned(ctx, bad, s.Signers) })
	for _, r := range rejections {
		if r.Bad != nil {
			l.Bad = append(l.Bad, r.Bad)
			continue
		}
		claims := registry.Candidates([]*registry.Release{r.Release})
		rejected = append(rejected, source.Rejected{Version: r.Version, Digest: r.Digest, Claims: claims, Reason: r.Reason, Remedy: r.Remedy})
	}
	slices.SortFunc(l.Bad, byVersion)
	return l, rejected, nil
}

// Pull implements [source.Source].
func (s *Source) Pull(ctx context.Context, id release.ID) (*bundle.Bundle, error) {
	b, err := s.Client.Pull(ctx, s.releases[id.Version], id.Channel)
	return b, source.Failure(err)
}

// Confirm implements [source.Source].
func (s *Source) Confirm(ctx context.Context, version release.Version) error {
	return source.Failure(s.Client.Confirm(ctx, s.releases[version]))
}

// Keep implements [source.Source].
func (s *Source) Keep(ctx context.Context, id release.ID) error {
	return source.Failure(s.Client.Keep(ctx, s.releases[id.Version], id.Channel))
}
