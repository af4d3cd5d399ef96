package registry

import (
	"context"
	"net/http"

	orasregistry "oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"
)

// AsPublisher returns a context in which to read a repository that is about to be written. Some
// registries tell that a repository does not exist yet only to a token that may push, and answer
// 401 to any other. A dry run asks for such a token only if it must, since others refuse to give one.
func (c *Client) AsPublisher(ctx context.Context, ref Reference, dryRun bool) (_ context.Context, err error) {
	if ref.IsFolder() {
		return ctx, nil
	}
	if dryRun {
		defer blame(ref, &err)
		s, err := c.open(ctx, ref)
		if err != nil {
			return nil, err
		}
		if _, err := s.Resolve(ctx, "latest"); err == nil || isNotFound(err) {
			return ctx, nil
		} else if !hasStatus(err, http.StatusUnauthorized) {
			return nil, err
		}
	}
	return auth.AppendRepositoryScope(ctx, orasregistry.Reference{Registry: ref.host, Repository: ref.repo}, auth.ActionPull, auth.ActionPush), nil
}
