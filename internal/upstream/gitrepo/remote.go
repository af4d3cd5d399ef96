package gitrepo

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/crdpm/crdpm/internal/upstream/wire"
)

// Access is what a [Remote] may use to reach its repository.
type Access struct {
	// Over SSH, Password opens the Identity if there is one.
	Username, Password string
	// Identity is a private SSH key, KnownHosts is as OpenSSH writes it, and CA is PEM.
	Identity, KnownHosts, CA []byte
	// UsersOwn adds what the user's git and ssh would use, and allows file://.
	// Without it no file, agent or setting of theirs is read.
	UsersOwn bool
}

// A Remote is a repository that is read in process. It is safe for concurrent use.
type Remote struct {
	url    URL
	access Access
	limits limits

	mu sync.Mutex
	// server is nil until the user's settings are read, which may name another.
	server server
}

// limits bound what one listing, or the reading of one tag, may cost.
type limits struct {
	// patience is for a listing. packPatience is longer, since a server is silent while it packs.
	patience, packPatience time.Duration
	// These are bytes, but for objects.
	listing, download, inflated int64
	objects                     int
}

var defaultLimits = limits{
	patience: wire.Patience, packPatience: time.Minute,
	listing: 32 << 20, download: 512 << 20, inflated: 2 << 30, objects: 250_000,
}

// A server is where a repository is. It is safe for concurrent use.
type server interface {
	open(ctx context.Context, l limits) (session, error)
}

// A session is one visit to a server.
type session interface {
	// list returns at least the tags whose names start with prefix.
	list(ctx context.Context, prefix string) (listing, error)
	// objects gets what the id of a listed tag leads to.
	objects(ctx context.Context, id string) (objects, error)
	Close() error
}

// Dial prepares to read from url, with no I/O. It refuses what access may not reach.
func Dial(url URL, access Access) (*Remote, error) {
	r := &Remote{url: url, access: access, limits: defaultLimits}
	s, err := newServer(url, access, nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", url, err)
	}
	if !access.UsersOwn {
		r.server = s
	}
	return r, nil
}

func (r *Remote) locate(ctx context.Context) (server, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.server != nil {
		return r.server, nil
	}
	config, err := readUserConfig(ctx)
	if err != nil {
		return nil, err
	}
	url, err := ParseURL(config.rewrite(r.url.raw))
	if err == nil {
		var s server
		if s, err = newServer(url, r.access, config); err == nil {
			r.server = s
			return s, nil
		}
	}
	return nil, fmt.Errorf("with git's settings, as %s: %w", url, err)
}

// visit opens a session, and lists the tags whose names start with prefix.
func (r *Remote) visit(ctx context.Context, prefix string) (session, listing, error) {
	server, err := r.locate(ctx)
	if err != nil {
		return nil, nil, &RemoteError{r.url, err}
	}
	s, err := server.open(ctx, r.limits)
	if err != nil {
		return nil, nil, &RemoteError{r.url, err}
	}
	found, err := s.list(ctx, prefix)
	if err != nil {
		s.Close()
		return nil, nil, &RemoteError{r.url, err}
	}
	return s, found, nil
}

// Tags lists the tags, sorted by name.
func (r *Remote) Tags(ctx context.Context) ([]Tag, error) {
	s, found, err := r.visit(ctx, "")
	if err != nil {
		return nil, err
	}
	defer s.Close()
	return found.tags(), nil
}

// Read hands use the files at a tag, which can be read until it returns. It
// fetches no history and, where the server can, only the files that are read.
func (r *Remote) Read(ctx context.Context, tag Tag, use func(*Tree) error) error {
	ctx, cancel := context.WithTimeoutCause(ctx, wire.Deadline, errEndless)
	defer cancel()
	s, found, err := r.visit(ctx, tag.Name)
	if err != nil {
		return err
	}
	defer s.Close()
	switch id := found.commit(tag.Name); {
	case id == "":
		return fmt.Errorf("%s no longer has the tag %s", r.url, tag.Name)
	case id != tag.ID:
		return fmt.Errorf("the tag %s of %s was moved from the commit %.12s to %.12s", tag.Name, r.url, tag.ID, id)
	}
	source, err := s.objects(ctx, found[tag.Name])
	if err != nil {
		return &RemoteError{r.url, err}
	}
	tree, err := (&snapshot{objects: source, url: r.url}).tree(ctx, tag.ID, r.limits.objects)
	if err != nil {
		return err
	}
	return use(tree)
}

var (
	errEndless = fmt.Errorf("the tag was not read within %.0f minutes", wire.Deadline.Minutes())
	errSHA256  = errors.New("a repository with SHA-256 ids can only be imported")
)
