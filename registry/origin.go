package registry

import (
	"context"
	"errors"

	"github.com/crdpm/crdpm/pkg/release"
)

// An Origin holds no releases, but what they are made of: the tags of a Git repository, or the
// versions of a chart. Its methods are called concurrently, and within one run.
type Origin interface {
	// Versions lists them in any order.
	Versions(context.Context) ([]release.Version, error)
	// Revision identifies what a listed version is made of, without fetching that.
	Revision(context.Context, release.Version) (string, error)
	// Draft makes a listed version. An error is a fault of that version, unless it is an [Outage].
	Draft(context.Context, release.Version) (*Draft, error)
}

// Outage marks an error as one of a server, which says nothing about what was asked for. It keeps nil.
func Outage(err error) error {
	if err == nil {
		return nil
	}
	return outage{err}
}

// A StrayError says why a version of an [Origin] is no release, and hides none.
type StrayError string

func (e StrayError) Error() string { return string(e) }

// Is makes it pass for a tag that holds another's release.
func (StrayError) Is(target error) bool { return target == errStray }

var errReadOnly = errors.New("releases can be made from it, but not written to it: name a registry or an oci-layout: folder")

// Making returns the reference of a repository whose releases c makes from an origin, when they
// are first read. They have the digests that [Client.Publish] gives, and are cached like any others.
//
// Address is for people. Terms identifies all else that the releases depend on, and is empty
// for an origin that may change at any time, of which nothing is cached.
func (c *Client) Making(address, terms string, origin Origin) Reference {
	ref := Reference{origin: address, terms: terms}
	c.memory().workshops.Store(ref, newWorkshop(c, ref, origin))
	return ref
}

// IsMade reports whether r came from [Client.Making].
func (r Reference) IsMade() bool { return r.origin != "" }

func (c *Client) openWorkshop(ref Reference) store {
	w, _ := c.memory().workshops.Load(ref.Repository())
	return w.(*workshop)
}
