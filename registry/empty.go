package registry

import (
	"context"
	"errors"
	"slices"

	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/crdpm/crdpm/internal/upstream/wire"
)

// IsEmpty reports whether a repository is known to have no version yet. It is stricter than
// [ErrNoReleases]: a chart is not nothing, and nor is the bare 404 of a proxy whose registry is gone.
func (c *Client) IsEmpty(ctx context.Context, ref Reference) bool {
	s, err := c.open(ctx, ref)
	if err != nil || ref.IsRelease() {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, wire.Deadline)
	defer cancel()
	errHasVersion := errors.New("it has a version")
	err = s.Tags(ctx, "", func(tags []string) error {
		if slices.ContainsFunc(tags, func(tag string) bool { _, ok := versionOf(tag); return ok }) {
			return errHasVersion
		}
		return nil
	})
	if response, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		// Harbor has a code of its own.
		return isNotFound(err) && slices.ContainsFunc(response.Errors, func(e errcode.Error) bool {
			return e.Code == errcode.ErrorCodeNameUnknown || e.Code == "NOT_FOUND"
		})
	}
	return err == nil || ref.IsFolder() && isNotFound(err)
}
