// Package registry publishes releases of an export to OCI registries and
// folders, and reads them back. Every byte read is checked against its digest.
package registry

import (
	"cmp"
	"context"
	"io"
	"sync"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sync/semaphore"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/crdpm/crdpm/internal/store/cache"
)

// requestsAtOnce bounds the requests that one call has under way.
const requestsAtOnce = 32

// A Client reads and writes repositories. Since releases are immutable, it
// reads the summary of each only once. The zero Client works, and is safe for
// concurrent use. Its fields must not change once it is in use.
type Client struct {
	Access Access
	// CacheDir keeps what was read from registries for later runs. Empty, nothing is kept.
	CacheDir string
	// Offline answers from the cache alone. Folders are still read.
	Offline bool
	// NoFolders refuses references to folders, for a process that reads references written by others.
	NoFolders bool
	// Warn is told of trouble that fails nothing, such as a damaged cache.
	Warn func(message string)

	connect sync.Once
	http    *auth.Client
	err     error

	// origin is the client whose memory this one shares, if it is not its own.
	origin *Client
	own    memory
}

// Access is how registries are reached. Proxies come from the environment.
type Access struct {
	// DockerConfig is the content of a config.json with credentials. If it is
	// nil, they come from the user's own Docker config and its helpers.
	DockerConfig []byte
	// CA holds PEM certificates to trust beside the system's.
	CA []byte
	// PlainHTTP does without TLS, as a loopback host does anyway unless a CA is given.
	PlainHTTP bool
	// Identity may be nil. It is not used beside a DockerConfig, nor without TLS.
	Identity Identity
}

// A memory is what a client and those derived from it have read.
type memory struct {
	open sync.Once
	// spare has a copy of the digests of tags, so that no one damaged file loses them.
	disk, spare *cache.Cache

	releases sync.Map // Reference → *Release
	fields   sync.Map // digest → fieldpath.Tree, since most releases share most of them
	kept     sync.Map // the layers that are known to be on disk
	verified sync.Map // the signedReleases that were found, since a certificate takes milliseconds to check
	warned   sync.Map // the warnings that were given

	contents  sync.Map // Reference → whether it holds releases or a chart
	workshops sync.Map // Reference → the *workshop that was last opened for it
	faults    sync.Map // revision → why nothing can be made of it
	benches   *semaphore.Weighted
}

// With returns a client that reaches registries otherwise, and shares what c has read.
func (c *Client) With(access Access, offline bool) *Client {
	return &Client{
		Access:    access,
		CacheDir:  c.CacheDir,
		Offline:   offline,
		NoFolders: c.NoFolders,
		Warn:      c.Warn,
		origin:    cmp.Or(c.origin, c),
	}
}

func (c *Client) memory() *memory {
	m := &cmp.Or(c.origin, c).own
	m.open.Do(func() {
		m.benches = semaphore.NewWeighted(draftsAtOnce)
		if c.CacheDir != "" {
			m.disk, m.spare = cache.New(c.CacheDir, c.Warn), cache.NewSpare(c.CacheDir, c.Warn)
		}
	})
	return m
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
	switch {
	case ref.IsFolder() && c.NoFolders:
		return nil, ErrNoFolders
	case ref.dir != "":
		return openLayout(ref.dir)
	case c.Offline && !ref.IsFolder():
		return nil, errOffline
	case ref.IsMade():
		return c.openWorkshop(ref), nil
	}
	return c.openRemote(ctx, ref)
}
