// Package registry publishes releases of an export to OCI registries and
// folders, and reads them back. Every byte read is checked against its digest.
package registry

import (
	"context"
	"io"
	"sync"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote/auth"
)

// requestsAtOnce bounds the requests that one call has under way.
const requestsAtOnce = 32

// A Client reads and writes repositories. Since releases are immutable, it
// reads the summary of each only once. The zero Client works, and is safe for
// concurrent use.
type Client struct {
	// NoFolders refuses references to folders, for a process that reads references written by others.
	NoFolders bool

	once sync.Once
	http *auth.Client
	err  error

	releases sync.Map // Reference → *Release
}

// A store is one repository, in a registry or in a folder. A missing tag or
// blob is errdef.ErrNotFound.
type store interface {
	content.Storage
	content.Resolver
	Tags(ctx context.Context, last string, page func(tags []string) error) error
	FetchReference(ctx context.Context, reference string) (ocispec.Descriptor, io.ReadCloser, error)
	PushReference(ctx context.Context, expected ocispec.Descriptor, content io.Reader, tag string) error
}

func (c *Client) open(ctx context.Context, ref Reference) (store, error) {
	if ref.IsFolder() && c.NoFolders {
		return nil, ErrNoFolders
	} else if ref.IsFolder() {
		return openLayout(ref.dir)
	}
	c.once.Do(func() { c.http, c.err = newHTTPClient() })
	if c.err != nil {
		return nil, c.err
	}
	return openRemote(ctx, c.http, ref), nil
}
