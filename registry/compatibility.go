package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/diff"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Break is the breaking changes of one channel from one release to a higher one, whether allowed or not.
type Break struct {
	From    release.Version `json:"from"`
	To      release.Version `json:"to"`
	Channel release.Channel `json:"channel"`
	Changes []diff.Change   `json:"changes"`
}

func (b Break) isRefused() bool { return len(diff.Refused(b.Changes)) > 0 }

// DraftBreaks compares the standard channel of a draft with its neighbours in the history.
func (c *Client) DraftBreaks(ctx context.Context, draft *Draft, history []*Release) ([]Break, error) {
	if !draft.promisesCompatibility() {
		return nil, nil
	}
	id := release.ID{Version: draft.Version, Channel: release.Standard}
	candidates := append(Candidates(history), release.Candidate{ID: id, Terms: draft.Terms[release.Standard]})
	slices.SortStableFunc(candidates, func(a, b release.Candidate) int { return a.Version.Compare(b.Version) })
	return c.compareWith(ctx, neighbours(history, draft.Version), id, draft.Channels[release.Standard], candidates)
}

// Compatibility is promised for the standard channel, within a major version, from v1 on.
func (d *Draft) promisesCompatibility() bool {
	return d.Channels[release.Standard] != nil && d.Version.Major() > 0
}

func neighbours(history []*Release, version release.Version) []*Release {
	history = slices.DeleteFunc(slices.Clone(history), func(r *Release) bool { return r.Version.Major() != version.Major() })
	lower, higher := split(history, version, release.Standard)
	return slices.Concat(nearest(lower), nearest(higher))
}

// checkNeighbours fails if a draft would have to be compared with a release that cannot be read.
func checkNeighbours(draft *Draft, l Listing) error {
	if !draft.promisesCompatibility() {
		return nil
	}
	history, standIns := slices.Clone(l.Releases), map[*Release]*BadTagError{}
	for _, b := range l.Unread() {
		id := release.ID{Version: b.Version, Channel: release.Standard}
		r := &Release{Version: b.Version, Channels: []Channel{{Candidate: release.Candidate{ID: id}}}}
		history, standIns[r] = append(history, r), b
	}
	slices.SortFunc(history, func(a, b *Release) int { return a.Version.Compare(b.Version) })
	for _, r := range neighbours(history, draft.Version) {
		if b := standIns[r]; b != nil {
			return b.Needed(fmt.Sprintf("%s has to be compared with it. To do without that, pass --allow-breaking", draft.Version))
		}
	}
	return nil
}

// Breaks returns, for each channel of r, its breaking changes against the
// release before. For a release that is no pre-release, that one is none either.
func (c *Client) Breaks(ctx context.Context, r *Release) ([]Break, error) {
	history, err := c.historyOf(ctx, r)
	if err != nil {
		return nil, err
	}
	found, err := parallel.Map(ctx, len(r.Channels), r.Channels, func(ctx context.Context, channel Channel) ([]Break, error) {
		lower, _ := split(history, r.Version, channel.Channel)
		before := nearest(lower)
		if len(before) == 0 {
			return nil, nil
		}
		if !r.Version.IsPrerelease() {
			before = before[len(before)-1:]
		}
		ours, err := c.Pull(ctx, r, channel.Channel)
		if err != nil {
			return nil, err
		}
		return c.compareWith(ctx, before[:1], channel.ID, ours, Candidates(history))
	})
	return slices.Concat(found...), err
}

// historyOf returns the releases beside r. Of an [Origin], which has no conversions, the one before is enough.
func (c *Client) historyOf(ctx context.Context, r *Release) ([]*Release, error) {
	if !r.repository.IsMade() {
		return c.Releases(ctx, r.repository)
	}
	before, err := c.newestMade(ctx, r.repository, r.Version)
	if before != nil {
		return []*Release{before, r}, err
	}
	if _, flawed := errors.AsType[*flaw](err); flawed {
		c.warnOf([]*BadTagError{{repository: r.repository, cause: err}})
		return nil, nil
	}
	return nil, err
}

// split returns the releases with a channel on each side of a version, the nearest first.
func split(history []*Release, version release.Version, channel release.Channel) (lower, higher []*Release) {
	for _, r := range history {
		switch order := r.Version.Compare(version); {
		case r.Channel(channel) == nil:
		case order < 0:
			lower = append(lower, r)
		case order > 0:
			higher = append(higher, r)
		}
	}
	slices.Reverse(lower)
	return lower, higher
}

// nearest returns the first release. If that is a pre-release, which most
// clusters never see, it adds the first that is none.
func nearest(releases []*Release) []*Release {
	if i := slices.IndexFunc(releases, func(r *Release) bool { return !r.Version.IsPrerelease() }); i > 0 {
		return []*Release{releases[0], releases[i]}
	}
	return releases[:min(len(releases), 1)]
}

func (c *Client) compareWith(
	ctx context.Context, others []*Release, id release.ID, ours *bundle.Bundle, all []release.Candidate,
) ([]Break, error) {
	reviewedIn := func(version release.Version) []release.Allowance {
		if i := slices.IndexFunc(all, func(c release.Candidate) bool { return c.Version == version && c.Channel == id.Channel }); i >= 0 {
			return all[i].AllowBreaking
		}
		return nil
	}
	compare := func(from, to release.Version, old, now *bundle.Bundle) (Break, error) {
		changes, err := breaking(ctx, old, now, convert.Passed(convert.History(all, from, to), from))
		// A backport has what the next release has reviewed, and its own entries for what only it brings.
		return Break{from, to, id.Channel, diff.Allow(changes, old.CRDs, slices.Concat(reviewedIn(to), reviewedIn(id.Version)))}, err
	}
	found, err := parallel.Map(ctx, requestsAtOnce, others, func(ctx context.Context, other *Release) (Break, error) {
		theirs, err := c.Pull(ctx, other, id.Channel)
		if err != nil {
			return Break{}, err
		}
		if other.Version.Compare(id.Version) < 0 {
			return compare(other.Version, id.Version, theirs, ours)
		}
		return compare(id.Version, other.Version, ours, theirs)
	})
	return slices.DeleteFunc(found, func(b Break) bool { return len(b.Changes) == 0 }), err
}

// gaps returns what a cluster would lose by moving from the standard channel to the experimental one.
func (d *Draft) gaps(ctx context.Context) ([]diff.Change, error) {
	standard, experimental := d.Channels[release.Standard], d.Channels[release.Experimental]
	if standard == nil || experimental == nil {
		return nil, nil
	}
	changes, err := breaking(ctx, standard, experimental, nil)
	return slices.DeleteFunc(changes, func(c diff.Change) bool { return c.Unproved || c.Type == diff.RuleChanged }), err
}

// breaking returns the breaking changes. A comparison cannot be stopped, so
// once ctx ends it is left to use up its budget unheard.
func breaking(ctx context.Context, old, now *bundle.Bundle, conversions []release.Conversion) ([]diff.Change, error) {
	done := make(chan []diff.Change, 1)
	go func() { done <- diff.CompareConverted(old.CRDs, now.CRDs, conversions) }()
	select {
	case changes := <-done:
		return diff.Only(diff.Breaking, changes), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
