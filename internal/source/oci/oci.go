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

	releases map[release.Version]*registry.Release
}

// List implements [source.Source].
func (s *Source) List(ctx context.Context) (*source.Listing, error) {
	found, err := s.Client.List(ctx, s.Repository, s.Export)
	if errors.Is(err, registry.ErrNoReleases) {
		return &source.Listing{Empty: source.Failure(err), Stale: s.Stale}, nil
	} else if err != nil {
		return nil, source.Failure(err)
	}
	var rejected []source.Rejected
	trusted := found
	if s.Signers != nil {
		if trusted, rejected, err = s.verify(ctx, found); err != nil {
			return nil, source.Failure(err)
		}
	}
	l := Listing(trusted)
	l.Rejected, l.Stale = rejected, s.Stale
	if len(found.Releases) > 0 {
		l.Export = found.Releases[0].Export
	} else {
		l.Empty = source.Failure(found.Bad[len(found.Bad)-1])
	}
	s.releases = map[release.Version]*registry.Release{}
	for _, r := range trusted.Releases {
		s.releases[r.Version] = r
	}
	return l, nil
}

// Listing returns the candidates and the unreadable versions of a repository.
func Listing(of registry.Listing) *source.Listing {
	l := &source.Listing{Candidates: registry.Candidates(of.Releases)}
	for _, bad := range of.Bad {
		l.Unreadable = append(l.Unreadable, source.Unreadable{
			Version: bad.Version, Digest: bad.Digest, Stray: bad.Stray, Moved: errors.Is(bad, registry.ErrMoved),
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
	slices.SortFunc(l.Bad, func(a, b *registry.BadTagError) int { return a.Version.Compare(b.Version) })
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
