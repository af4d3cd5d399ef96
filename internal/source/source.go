// Package source is where releases come from, as the engine sees that. Each kind of
// source is a package below this one, and the package open picks it for a CrdExtension.
package source

import (
	"context"
	"fmt"
	"slices"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

// A Source holds the releases of one export.
type Source interface {
	// List tells which versions there are, and reads some unread ones, given lowest first. The listing
	// also has what earlier calls have read. The other methods are about what it has read.
	List(ctx context.Context, read ...release.Version) (*Listing, error)
	// Pull returns the manifests of a candidate.
	Pull(context.Context, release.ID) (*bundle.Bundle, error)
	// Confirm fails if a version no longer is what was listed.
	Confirm(context.Context, release.Version) error
	// Keep puts a candidate into the cache, for when the source is down.
	Keep(context.Context, release.ID) error
}

// An Opener finds the Source of a CrdExtension.
type Opener interface {
	Open(context.Context, *v1alpha1.CrdExtension) (Source, error)
	// Cached returns an Opener whose sources read only the cache.
	Cached() Opener
}

// An Error is a failure of a source. Every error that comes from one has it.
type Error struct{ Err error }

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Failure makes an Error of err, which may be nil.
func Failure(err error) error {
	if err == nil {
		return nil
	}
	return &Error{err}
}

// A Listing is what a Source holds. Its lists are lowest first.
type Listing struct {
	// Export is the name that the releases bear, if there are any.
	Export string
	// Versions are all that it lists, and Unread those that nobody has asked for yet. The other lists are about the rest.
	Versions, Unread []release.Version
	// Outlines have the ID and the terms of each candidate that a version may turn out to have. Only a Bare listing has them.
	Outlines   []release.Candidate
	Candidates []release.Candidate
	// Rejected fail spec.verify, and are no candidates.
	Rejected   []Rejected
	Unreadable []Unreadable
	// Empty says why nothing that was read is a release. That matters only if nothing is installed.
	Empty error
	// Stale is set where the source was not asked, so that it may hold more.
	Stale bool
	// Bare is set where each release is built when it is read, which takes seconds.
	// Such releases have no conversions, requires, retractions or feature gates.
	Bare bool
	// Converts is set where an unread release may bear on how later ones are installed.
	Converts bool
}

// Rejected is a release for which nobody vouches whom the owner trusts.
type Rejected struct {
	Version release.Version
	Digest  string
	// Claims are its channels, as it describes them.
	Claims []release.Candidate
	// Reason and Remedy are clauses about it.
	Reason, Remedy string
}

// Unreadable is a version under which no release can be read, although the source answers.
type Unreadable struct {
	Version release.Version
	// Digest is what is there, if that is known.
	Digest string
	// Stray is set where that is a release of another version or export, and so hides none.
	Stray bool
	// Moved is set where something else was there before.
	Moved bool
	// Uncached is set where the source was not asked, and the cache does not have it.
	Uncached bool
	// Needed returns the error for an answer that depends on it. Why is a clause about its release.
	Needed func(why string) error
}

// Hidden returns the unreadable versions that may hide a release.
func (l *Listing) Hidden() []Unreadable {
	return slices.DeleteFunc(slices.Clone(l.Unreadable), func(u Unreadable) bool { return u.Stray })
}

// CheckHistory fails where a release that cannot be read bears on which
// conversions are due from one release to a higher one. From may be zero.
func (l *Listing) CheckHistory(from, to release.Version) error {
	if l.Bare {
		return nil
	}
	for _, u := range l.Hidden() {
		switch {
		case u.Version.Compare(to) >= 0, u.Version.IsPrerelease() && u.Version != from:
		case u.Version.Compare(from) > 0:
			return u.Needed(fmt.Sprintf("it may declare conversions that are due on the way to %s", to))
		case slices.ContainsFunc(convert.History(l.Candidates, from, to), func(d convert.Dated) bool { return d.From == d.To && !d.Behind(from) }):
			return u.Needed(fmt.Sprintf("objects of %s may have been through conversions that it declares, and that a later release repeats", from))
		}
	}
	return nil
}
