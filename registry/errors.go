package registry

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

// An Error is a failure to read or write a repository.
type Error struct {
	Reference Reference
	Err       error
}

func (e *Error) Error() string {
	if e.Reference.IsMade() { // Its origin has worded the failure, and may have named itself.
		return e.Reference.String() + ": " + strings.TrimPrefix(e.Err.Error(), e.Reference.origin+": ")
	}
	return strings.TrimSuffix(e.Reference.String(), "/") + ": " + explain(e.Reference.host, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

// IsTemporary reports whether err lies with a repository and not with a release, so that a second try may succeed.
func IsTemporary(err error) bool {
	_, ours := errors.AsType[*Error](err)
	_, flawed := errors.AsType[*flaw](err)
	_, out := errors.AsType[outage](err)
	return out || ours && !flawed && !errors.Is(err, ErrImmutable)
}

// blame makes *err an Error about ref, unless it is about a reference already.
func blame(ref Reference, err *error) {
	if _, told := errors.AsType[*Error](*err); *err != nil && !told {
		*err = &Error{ref, *err}
	}
}

var (
	// ErrImmutable means that a version is published already, with other content.
	ErrImmutable = errors.New("a published version never changes")
	// ErrBreaking means that a release would break compatibility within its major version.
	ErrBreaking = errors.New("it breaks compatibility within its major version")
	// ErrNoFolders is the error of a Client with NoFolders.
	ErrNoFolders = errors.New("only the CLI reads folders: publish to a registry, and name that")
	// ErrNoReleases means that a repository is empty or does not exist.
	ErrNoReleases = errors.New("no release is published there")
	// ErrMoved means that a version's tag holds other content than when it was first seen.
	ErrMoved = errors.New("the tag has moved")

	errOvertaken = fmt.Errorf("it was published meanwhile with other content, and %w", ErrImmutable)
	errOffline   = errors.New("that is not in the cache, and crdpm is offline")
)

func isNotFound(err error) bool {
	return errors.Is(err, errdef.ErrNotFound) || hasStatus(err, http.StatusNotFound)
}

// hasStatus reports whether err is a registry's answer with one of the codes.
func hasStatus(err error, codes ...int) bool {
	response, ok := errors.AsType[*errcode.ErrorResponse](err)
	return ok && slices.Contains(codes, response.StatusCode)
}
