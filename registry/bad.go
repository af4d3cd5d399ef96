package registry

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"oras.land/oras-go/v2/content"

	"github.com/crdpm/crdpm/pkg/release"
)

// A BadTagError is a version's tag under which no release can be read, although the
// repository answers. It is the error of whatever depends on that version.
type BadTagError struct {
	Version release.Version
	// Digest is what the tag holds. It is empty where that is unknown, or has moved.
	Digest string
	// Stray is set where it holds a release of another version or export. That is
	// no release of this version, whereas any other bad tag may hide one.
	Stray bool

	repository Reference
	cause      error
}

func (b *BadTagError) Error() string { return b.Unwrap().Error() }

// Unwrap returns an [Error].
func (b *BadTagError) Unwrap() error { return &Error{b.repository.At(b.Version), b.cause} }

// Needed is the error for an answer that depends on the tag. Why is a clause
// about its release, such as "it is the newest".
func (b *BadTagError) Needed(why string) error {
	return fmt.Errorf("%w. No answer is possible without it, since %s", b, why)
}

// Uncached reports whether the tag is bad only because the client is offline.
func (b *BadTagError) Uncached() bool { return errors.Is(b.cause, errOffline) }

// A flaw is something wrong with one release, which a second try would find again.
type flaw struct {
	error
	digest string
}

func (f *flaw) Unwrap() error { return f.error }

// An outage is a failure to get bytes from a registry, which says nothing about them.
type outage struct{ error }

func (o outage) Unwrap() error { return o.error }

// isDamage reports whether something is gone, or is not what its digest says.
func isDamage(err error) bool {
	return isNotFound(err) || errors.Is(err, content.ErrMismatchedDigest) || errors.Is(err, content.ErrTrailingData) ||
		errors.Is(err, content.ErrInvalidDescriptorSize)
}

// fetching sorts out an error of a store. A folder has no outages, since a file that is cut off stays so, and a workshop marks its own.
func fetching(s store, err error) error {
	switch s.(type) {
	case *layout, *workshop:
		return err
	}
	if err == nil || isDamage(err) {
		return err
	}
	return outage{err}
}

// flawed makes a flaw of an error that came of reading what has a digest, unless that was an outage.
func flawed(ctx context.Context, err error, digest string) error {
	if _, out := errors.AsType[outage](err); err == nil || out || ctx.Err() != nil {
		return err
	}
	return &flaw{err, digest}
}

// maxWarnings bounds the bad tags of a repository that are told one by one.
const maxWarnings = 5

func (c *Client) warnOf(bad []*BadTagError) {
	for i, b := range bad[:min(len(bad), maxWarnings+1)] {
		message := "cannot use " + b.Error()
		if i == maxWarnings {
			message = fmt.Sprintf("cannot use %d more of the tags of %s", len(bad)-i, b.repository)
		}
		if _, again := c.memory().warned.LoadOrStore(message, true); !again && c.Warn != nil {
			c.Warn(message)
		}
	}
}

// Unread returns the bad tags that may hide a release.
func (l *Listing) Unread() []*BadTagError {
	return slices.DeleteFunc(slices.Clone(l.Bad), func(b *BadTagError) bool { return b.Stray })
}
