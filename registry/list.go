package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/crdpm/crdpm/internal/upstream/wire"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Listing is what a repository holds, lowest first. One of its lists is not empty.
type Listing struct {
	// Releases are all of one export.
	Releases []*Release
	Bad      []*BadTagError
}

// List returns what ref names: all of a repository, or the one release of a
// version or digest. It reads summaries, and no layer. Each version's tag is
// accounted for, or there is an error, and [Client.Warn] hears of the bad ones.
// A version that was seen before is listed as it was then: see [Client.Confirm].
//
// Where a repository mixes exports, the releases of all but one are stray. That
// one is export if it is among them, and else the one with the most releases.
func (c *Client) List(ctx context.Context, ref Reference, export string) (_ Listing, err error) {
	defer blame(ref, &err)
	if ref.IsRelease() {
		r, err := c.one(ctx, ref)
		if err != nil {
			return Listing{}, err
		}
		return Listing{Releases: []*Release{r}}, nil
	}
	tags, err := c.Tags(ctx, ref)
	if err != nil {
		return Listing{}, err
	}
	return c.Read(ctx, ref, export, tags.Versions)
}

// Releases returns the releases of [Client.List], of which there is at least one.
func (c *Client) Releases(ctx context.Context, ref Reference) ([]*Release, error) {
	l, err := c.List(ctx, ref, "")
	if err == nil && len(l.Releases) == 0 {
		err = l.Bad[len(l.Bad)-1]
	}
	return l.Releases, err
}

// Release returns the release that ref names. For a repository that is its
// highest release, a pre-release only if it has no other.
func (c *Client) Release(ctx context.Context, ref Reference) (*Release, error) {
	if ref.IsMade() && !ref.IsRelease() {
		return c.newestMade(ctx, ref, release.Version{})
	}
	l, err := c.List(ctx, ref, "")
	if err != nil {
		return nil, err
	}
	newest, err := l.Newest()
	if err != nil || ref.IsRelease() {
		return newest, err
	}
	return newest, c.Confirm(ctx, newest)
}

// Newest returns the highest release, a pre-release only if there is no other. It fails if that cannot be read.
func (l *Listing) Newest() (*Release, error) {
	if len(l.Releases) == 0 {
		return nil, l.Bad[len(l.Bad)-1]
	}
	newest := slices.MaxFunc(l.Releases, func(a, b *Release) int { return byNewness(a.Version, b.Version) })
	for _, b := range slices.Backward(l.Unread()) {
		if byNewness(b.Version, newest.Version) > 0 {
			return nil, b.Needed(fmt.Sprintf("it is newer than %s. To do without it, name a version", newest.Version))
		}
	}
	return newest, nil
}

func (c *Client) one(ctx context.Context, ref Reference) (*Release, error) {
	all, err := c.find(ctx, ref.Repository(), []Reference{ref})
	if err != nil {
		return nil, err
	}
	switch f := all[0]; {
	case f.bad != nil:
		return nil, f.bad.cause
	case f.foreign != nil:
		return nil, f.foreign
	case f.fresh || ref.digest != "":
		return f.Release, nil
	default:
		return f.Release, c.Confirm(ctx, f.Release)
	}
}

// Tags are what the tags of a repository tell, with no release read.
type Tags struct {
	// Versions are lowest first. A tag that is like a version may yet hold no release.
	Versions []release.Version
	// Converts is set where a release has conversions that bear on how later ones are installed.
	Converts bool
}

// Tags lists those of a repository, or offline those that it had when it was last listed.
func (c *Client) Tags(ctx context.Context, repository Reference) (tags Tags, err error) {
	defer blame(repository, &err)
	if c.Offline && json.Unmarshal(c.readCache(repository, versionsKey), &tags.Versions) == nil {
		tags.Converts = c.readCache(repository, convertsKey) != nil
		return tags, nil
	}
	s, err := c.open(ctx, repository)
	if err != nil {
		return tags, err
	}
	if tags, err = listTags(ctx, s); err != nil {
		return tags, err
	}
	data, err := json.Marshal(tags.Versions)
	if before := c.readCache(repository, versionsKey); err == nil && !bytes.Equal(data, before) && (before != nil || len(tags.Versions) > 0) {
		c.writeCache(repository, map[string][]byte{versionsKey: data})
	}
	if tags.Converts && c.readCache(repository, convertsKey) == nil {
		c.writeCache(repository, map[string][]byte{convertsKey: []byte("true")})
	}
	return tags, err
}

// Read is [Client.List] for some of a repository's versions, given lowest first.
func (c *Client) Read(ctx context.Context, repository Reference, export string, versions []release.Version) (l Listing, err error) {
	defer blame(repository, &err)
	refs := make([]Reference, len(versions))
	for i, v := range versions {
		refs[i] = repository.At(v)
	}
	all, err := c.find(ctx, repository, refs)
	if err != nil {
		return l, err
	}
	var foreign error
	export = exportOf(all, export)
	for i, f := range all {
		switch {
		case f.foreign != nil:
			foreign = fmt.Errorf("%w: its tag %s is %w", ErrNoReleases, tagOf(refs[i].version), f.foreign)
		case f.bad != nil:
			l.Bad = append(l.Bad, f.bad)
		case f.Export != export:
			cause := fmt.Errorf("it is a release of %s, and the repository holds the export %s", f.Export, export)
			l.Bad = append(l.Bad, &BadTagError{f.Version, f.Digest, true, repository, cause})
		default:
			l.Releases = append(l.Releases, f.Release)
		}
	}
	if len(l.Releases)+len(l.Bad) == 0 {
		return l, cmp.Or(foreign, fmt.Errorf("%w: check the repository's name, and that you may read it", ErrNoReleases))
	}
	c.warnOf(l.Bad)
	return l, nil
}

// exportOf returns the wanted export if it has a release, and else the first to have the most.
func exportOf(all []found, wanted string) (most string) {
	counts := map[string]int{}
	for _, f := range all {
		if f.Release == nil {
			continue
		}
		if f.Export == wanted {
			return wanted
		}
		if counts[f.Export]++; counts[f.Export] > counts[most] {
			most = f.Export
		}
	}
	return most
}

func listTags(ctx context.Context, s store) (tags Tags, _ error) {
	err := eachTag(ctx, s, func(tag string) {
		if version, ok := versionOf(tag); ok {
			tags.Versions = append(tags.Versions, version)
		}
		tags.Converts = tags.Converts || strings.HasPrefix(tag, convertsTagPrefix)
	})
	if err != nil {
		return Tags{}, err
	}
	slices.SortFunc(tags.Versions, release.Version.Compare)
	if tags.Versions = slices.Compact(tags.Versions); len(tags.Versions) > maxReleases {
		return Tags{}, fmt.Errorf("the repository has more than the limit of %d releases", maxReleases)
	}
	return tags, nil
}

func eachTag(ctx context.Context, s store, visit func(tag string)) error {
	ctx, cancel := context.WithTimeoutCause(ctx, wire.Deadline, wire.ErrEndless) // All pages are one answer.
	defer cancel()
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
