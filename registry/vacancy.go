package registry

import (
	"context"
	"errors"
)

// A vacancy is a version's tag that holds no release of that version. It is cached, so that the
// tag is not fetched again, and is not taken offline for one that hides a release. Its JSON form is part of the cache's format.
type vacancy struct {
	Digest string `json:"digest,omitempty"`
	// Foreign is set for another kind of artifact, and unset for a stray.
	Foreign bool   `json:"foreign,omitempty"`
	Why     string `json:"why"`
}

// lasts reports whether the tag is known to hold the same as before.
func (v *vacancy) lasts(ctx context.Context, s store, ref Reference) bool {
	if v.Digest == "" {
		return false
	}
	now, err := s.Resolve(ctx, tagOf(ref.version))
	return err == nil && now.Digest.String() == v.Digest
}

func (v *vacancy) found(ref Reference) found {
	why := &flaw{errors.New(v.Why), v.Digest}
	if v.Foreign {
		return found{foreign: why}
	}
	return found{bad: &BadTagError{ref.version, v.Digest, true, ref.Repository(), why.error}}
}
