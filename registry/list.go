package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
)

// Releases returns the releases that ref names, lowest first: all of a
// repository, or the one of a version or digest. It reads their summaries, and
// no layer. The list is whole, or there is an error. A version that was seen
// before is listed as it was then: see [Client.Confirm].
func (c *Client) Releases(ctx context.Context, ref Reference) (_ []*Release, err error) {
	defer blame(ref, &err)
	if ref.IsRelease() {
		one, err := c.find(ctx, ref.Repository(), []Reference{ref})
		if err == nil {
			err = one[0].foreign
		}
		if err == nil && !one[0].fresh && ref.digest == "" {
			err = c.Confirm(ctx, one[0].Release)
		}
		if err != nil {
			return nil, err
		}
		return []*Release{one[0].Release}, nil
	}
	return c.list(ctx, ref)
}

// Release returns the release that ref names. For a repository that is its
// highest release, a pre-release only if it has no other.
func (c *Client) Release(ctx context.Context, ref Reference) (*Release, error) {
	releases, err := c.Releases(ctx, ref)
	if err != nil {
		return nil, err
	}
	if ref.IsRelease() {
		return releases[0], nil
	}
	newest := releases[len(releases)-1]
	for _, r := range releases {
		if !r.Version.IsPrerelease() {
			newest = r
		}
	}
	return newest, c.Confirm(ctx, newest)
}

func (c *Client) list(ctx context.Context, repository Reference) (releases []*Release, _ error) {
	versions, err := c.versions(ctx, repository)
	if err != nil {
		return nil, err
	}
	refs := make([]Reference, len(versions))
	for i, v := range versions {
		refs[i] = repository.At(v)
	}
	all, err := c.find(ctx, repository, refs)
	if err != nil {
		return nil, err
	}
	var foreign error
	versions = nil
	for i, f := range all {
		if f.foreign != nil {
			foreign = fmt.Errorf("%w: its tag %s is %w", ErrNoReleases, tagOf(refs[i].version), f.foreign)
		} else {
			releases = append(releases, f.Release)
			versions = append(versions, f.Version)
		}
	}
	if err := c.rememberVersions(repository, versions); err != nil {
		return nil, err
	}
	if len(releases) == 0 {
		return nil, cmp.Or(foreign, fmt.Errorf("%w: check the repository's name, and that you may read it", ErrNoReleases))
	}
	for _, r := range releases {
		if first := releases[0]; r.Export != first.Export {
			return nil, fmt.Errorf("a repository holds one export, but %s is of %s and %s is of %s",
				first.Version, first.Export, r.Version, r.Export)
		}
	}
	return releases, nil
}

// versions are those that the repository has, or offline those that it had when it was last listed.
func (c *Client) versions(ctx context.Context, repository Reference) (versions []release.Version, err error) {
	if c.Offline && json.Unmarshal(c.recall(repository, versionsKey), &versions) == nil {
		return versions, nil
	}
	s, err := c.open(ctx, repository)
	if err != nil {
		return nil, err
	}
	return listVersions(ctx, s)
}

func (c *Client) rememberVersions(repository Reference, versions []release.Version) error {
	data, err := json.Marshal(versions)
	if before := c.recall(repository, versionsKey); err == nil && !bytes.Equal(data, before) && (before != nil || len(versions) > 0) {
		c.remember(repository, map[string][]byte{versionsKey: data})
	}
	return err
}

// listVersions returns the versions among the tags, lowest first.
func listVersions(ctx context.Context, s store) ([]release.Version, error) {
	var versions []release.Version
	err := eachTag(ctx, s, func(tag string) {
		if version, ok := versionOf(tag); ok {
			versions = append(versions, version)
		}
	})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(versions, release.Version.Compare)
	if versions = slices.Compact(versions); len(versions) > maxReleases {
		return nil, fmt.Errorf("the repository has more than the limit of %d releases", maxReleases)
	}
	return versions, nil
}

func eachTag(ctx context.Context, s store, visit func(tag string)) error {
	pages, seen := 0, 0
	err := s.Tags(ctx, "", func(tags []string) error {
		// An empty page counts too, so that pages without end are noticed.
		pages, seen = pages+1, seen+max(len(tags), 5)
		if seen > maxTags {
			return fmt.Errorf("the repository has more than the limit of %d tags", maxTags)
		}
		for _, tag := range tags {
			visit(tag)
		}
		return nil
	})
	if pages == 0 && isNotFound(err) {
		return nil // A repository comes to exist with its first release.
	}
	return err
}
