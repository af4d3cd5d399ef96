package registry

import (
	"context"
	"errors"
	"slices"

	"github.com/crdpm/crdpm/pkg/release"
)

// newestMade is [Client.Release] for an [Origin], of which it makes no more than it must.
// Unless below is zero, only lower versions count. It returns nil if there is none.
func (c *Client) newestMade(ctx context.Context, repository Reference, below release.Version) (_ *Release, err error) {
	defer blame(repository, &err)
	tags, err := c.Tags(ctx, repository)
	if err != nil {
		return nil, err
	}
	versions := slices.DeleteFunc(slices.Clone(tags.Versions), func(v release.Version) bool { return !below.IsZero() && v.Compare(below) >= 0 })
	slices.SortStableFunc(versions, byNewness)
	var strays []*BadTagError
	for _, version := range slices.Backward(versions) {
		r, err := c.one(ctx, repository.At(version))
		if !errors.Is(err, errStray) {
			c.warnOf(strays)
			blame(repository.At(version), &err)
			return r, err
		}
		if strays = append(strays, &BadTagError{Version: version, Stray: true, repository: repository, cause: err}); len(strays) == maxWarnings {
			break
		}
	}
	if below.IsZero() && len(strays) > 0 {
		return nil, strays[0]
	} else if below.IsZero() {
		return nil, ErrNoReleases
	}
	return nil, nil
}

// byNewness orders versions with every pre-release below every release.
func byNewness(a, b release.Version) int {
	switch {
	case a.IsPrerelease() == b.IsPrerelease():
		return a.Compare(b)
	case a.IsPrerelease():
		return -1
	}
	return 1
}
