package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/pkg/release"
)

// Releases returns the releases that ref names, lowest first: all of a
// repository, or the one of a version or digest. It reads their summaries, and
// no layer. The list is whole, or there is an error.
func (c *Client) Releases(ctx context.Context, ref Reference) (_ []*Release, err error) {
	defer blame(ref, &err)
	s, err := c.open(ctx, ref)
	if err != nil {
		return nil, err
	}
	if ref.IsRelease() {
		one, err := c.release(ctx, s, ref)
		if err != nil {
			return nil, err
		}
		return []*Release{one}, nil
	}
	releases, err := c.list(ctx, s, ref)
	if err == nil && len(releases) == 0 {
		return nil, ErrNoReleases
	}
	return releases, err
}

// Release returns the release that ref names. For a repository that is its
// highest release, a pre-release only if it has no other.
func (c *Client) Release(ctx context.Context, ref Reference) (*Release, error) {
	releases, err := c.Releases(ctx, ref)
	if err != nil {
		return nil, err
	}
	for _, r := range slices.Backward(releases) {
		if !r.Version.IsPrerelease() {
			return r, nil
		}
	}
	return releases[len(releases)-1], nil
}

func (c *Client) list(ctx context.Context, s store, ref Reference) ([]*Release, error) {
	versions, err := listVersions(ctx, s)
	if err != nil {
		return nil, err
	}
	releases, err := parallel.Map(ctx, requestsAtOnce, versions, func(ctx context.Context, v release.Version) (*Release, error) {
		r, err := c.release(ctx, s, ref.At(v))
		if errors.Is(err, errForeign) {
			return nil, nil // Somebody else's tag.
		}
		return r, err
	})
	if err != nil {
		return nil, err
	}
	releases = slices.DeleteFunc(releases, func(r *Release) bool { return r == nil })
	for _, r := range releases {
		if first := releases[0]; r.Export != first.Export {
			return nil, fmt.Errorf("a repository holds one export, but %s is of %s and %s is of %s", first.Version, first.Export, r.Version, r.Export)
		}
	}
	return releases, nil
}

// listVersions returns the versions among the tags, lowest first.
func listVersions(ctx context.Context, s store) ([]release.Version, error) {
	var versions []release.Version
	pages := 0
	err := s.Tags(ctx, "", func(tags []string) error {
		pages++
		for _, tag := range tags {
			if version, ok := versionOf(tag); ok {
				versions = append(versions, version)
			}
		}
		return nil
	})
	// A repository comes to exist with its first release.
	if err != nil && (pages > 0 || !isNotFound(err)) {
		return nil, err
	}
	slices.SortFunc(versions, release.Version.Compare)
	return slices.Compact(versions), nil
}

func (c *Client) release(ctx context.Context, s store, ref Reference) (_ *Release, err error) {
	defer blame(ref, &err)
	if known, ok := c.releases.Load(ref); ok {
		return known.(*Release), nil
	}
	r, err := readRelease(ctx, s, ref)
	if err != nil {
		return nil, err
	}
	c.releases.Store(ref, r)
	return r, nil
}
