package chart

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/crdpm/crdpm/internal/upstream/wire"
)

// AddressPrefix is what users write before the URL of a chart, to tell it from that of a Git repository.
const AddressPrefix = "helm+"

// Access is what a [Repository] may use to reach its server.
type Access struct {
	Username, Password string
	// CA is PEM.
	CA []byte
	// UsersOwn adds the credentials and the TLS files of the same URL in the user's repositories.yaml.
	UsersOwn bool
}

// A Version is an entry of a repository's index. Its Digest is the SHA-256 of
// the archive in hex, or empty if the index has none.
type Version struct {
	Name, Digest string
	url          string
}

// A RemoteError is a failure of the server, and not the fault of one version.
type RemoteError struct {
	URL string
	Err error
}

func (e *RemoteError) Error() string { return fmt.Sprintf("%s: %v", e.URL, e.Err) }

func (e *RemoteError) Unwrap() error { return e.Err }

// An ElsewhereError is a version that the index says is in an OCI registry.
type ElsewhereError struct{ URL string }

func (e *ElsewhereError) Error() string {
	return fmt.Sprintf("the chart is in a registry, at %q", e.URL)
}

// A Repository is one chart of a chart repository. It is safe for concurrent use.
type Repository struct {
	// base ends in a slash, and has no user.
	base         *url.URL
	chart, shown string
	patience     time.Duration
	connect      func() (*connection, error)

	mu   sync.Mutex
	last listed
}

type connection struct {
	*wire.Client
	private http.Header
}

// listed is what an index held, and how to ask whether it still does.
type listed struct {
	versions       []Version
	etag, modified string
}

// Dial prepares to read https://HOST/PATH/CHART, with no I/O.
func Dial(address string, access Access) (*Repository, error) {
	base, err := url.Parse(address)
	if err != nil || strings.Contains(base.Opaque+base.Path+base.Fragment, "@") { // That may be the rest of a password.
		return nil, errors.New("the chart's URL is not valid: want https://HOST/PATH/CHART")
	}
	if access.Username == "" && access.Password == "" {
		access.Username = base.User.Username()
		access.Password, _ = base.User.Password()
	}
	r := &Repository{base: base, shown: AddressPrefix + base.Scheme + "://" + base.Host + base.EscapedPath(), patience: wire.Patience}
	base.User = nil
	base.Path, r.chart = path.Split(strings.TrimSuffix(base.Path, "/"))
	if r.chart == "" {
		return nil, fmt.Errorf("%s names no chart: want https://HOST/PATH/CHART", r.shown)
	}
	roots, err := wire.Roots(access.CA)
	if err := errors.Join(wire.Check(base), err); err != nil {
		return nil, fmt.Errorf("%s: %w", r.shown, err)
	}
	r.connect = sync.OnceValues(func() (*connection, error) {
		config := &tls.Config{RootCAs: roots}
		if access.UsersOwn {
			if err := addUsersOwn(base, &access, config); err != nil {
				return nil, err
			}
		}
		return &connection{wire.NewClient(base, config), wire.BasicAuth(access.Username, access.Password)}, nil
	})
	return r, nil
}

// Versions lists the chart's versions in the order of the index.
func (r *Repository) Versions(ctx context.Context) ([]Version, error) {
	r.mu.Lock()
	last := r.last
	r.mu.Unlock()
	header := http.Header{}
	if last.etag != "" {
		header.Set("If-None-Match", last.etag)
	} else if last.modified != "" {
		header.Set("If-Modified-Since", last.modified)
	}
	found := &index{chart: r.chart}
	response, err := r.get(ctx, r.base.JoinPath("index.yaml"), header, maxIndex, found.read)
	switch {
	case response != nil && response.StatusCode == http.StatusNotModified && len(header) > 0:
		return slices.Clone(last.versions), nil
	case err != nil:
		return nil, &RemoteError{r.shown, fmt.Errorf("index.yaml: %w", err)}
	case len(found.versions) == 0:
		return nil, fmt.Errorf("%s: the repository has no chart %s%s", r.shown, r.chart, found.hint())
	}
	last = listed{found.versions, response.Header.Get("ETag"), settledTime(response.Header)}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last = last
	return slices.Clone(last.versions), nil
}

// settledTime returns Last-Modified, unless the index may change again within that same second.
func settledTime(header http.Header) string {
	if modified := header.Get("Last-Modified"); modified != header.Get("Date") {
		return modified
	}
	return ""
}

// Fetch returns the archive of a version, which has its Digest.
func (r *Repository) Fetch(ctx context.Context, v Version) ([]byte, error) {
	target, err := r.locate(ctx, v)
	if err != nil {
		return nil, err
	}
	var tgz []byte
	// Left to itself, Go would unzip an archive that a server labels as zipped for the way.
	response, err := r.get(ctx, target, http.Header{"Accept-Encoding": {"identity"}}, MaxArchive, func(body io.Reader) (err error) {
		tgz, err = io.ReadAll(body)
		return err
	})
	_, tooLarge := errors.AsType[wire.TooLargeError](err)
	switch digest := fmt.Sprintf("%x", sha256.Sum256(tgz)); {
	case tooLarge:
		return nil, errLargeArchive
	case response != nil && (response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusGone):
		return nil, fmt.Errorf("the index lists the version %q, but its archive is gone: %w", v.Name, err)
	case err != nil:
		return nil, &RemoteError{r.shown, fmt.Errorf("the archive of %q: %w", v.Name, err)}
	case v.Digest != "" && digest != v.Digest:
		return nil, fmt.Errorf("the archive of %q has the digest %s, but the index says %q", v.Name, digest, v.Digest)
	}
	return tgz, nil
}

// locate also finds a Version that was stored, and so has only its exported fields.
func (r *Repository) locate(ctx context.Context, v Version) (*url.URL, error) {
	if v.url == "" {
		versions, err := r.Versions(ctx)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(versions, func(listed Version) bool { return listed.Name == v.Name }); i >= 0 {
			v = versions[i]
		}
	}
	if strings.HasPrefix(v.url, "oci://") {
		return nil, &ElsewhereError{v.url}
	}
	reference, err := url.Parse(v.url)
	if err != nil || v.url == "" {
		return nil, fmt.Errorf("the index has no valid URL for the version %q", v.Name)
	}
	target := r.base.ResolveReference(reference)
	if reference.Host == "" && reference.RawQuery == "" {
		target.RawQuery = r.base.RawQuery
	}
	c, err := r.connect()
	if err != nil {
		return nil, &RemoteError{r.shown, err}
	}
	return target, c.Allows(target)
}

// get hands read the body of an answer of 200. If the server answered, there is an outcome even with an error.
func (r *Repository) get(ctx context.Context, target *url.URL, header http.Header, limit int64, read func(io.Reader) error) (*outcome, error) {
	c, err := r.connect()
	if err != nil {
		return nil, err
	}
	ctx, watch := wire.NewWatch(ctx, r.patience)
	defer watch.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return nil, errors.New("its URL is not valid")
	}
	request.Header = header
	response, err := c.Do(request, c.private)
	if err != nil {
		return nil, watch.Blame(err)
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode != http.StatusOK:
		err = c.refusal(response)
	case response.ContentLength > limit:
		err = wire.TooLargeError{Limit: limit}
	default:
		err = watch.Blame(read(watch.Reader(response.Body, limit)))
	}
	return &outcome{response.StatusCode, response.Header}, err
}

// An outcome is a response without its body.
type outcome struct {
	StatusCode int
	Header     http.Header
}

func (c *connection) refusal(response *http.Response) error {
	switch status := wire.Status(response); {
	case response.StatusCode != http.StatusUnauthorized && response.StatusCode != http.StatusForbidden:
		return fmt.Errorf("the server answers %s", status)
	case !c.IsHome(response.Request.URL):
		return fmt.Errorf("%s answers %s, and only the repository's own host gets credentials", response.Request.URL.Host, status)
	case len(c.private) > 0:
		return fmt.Errorf("the server refuses the credentials (%s)", status)
	default:
		return fmt.Errorf("the server answers %s: if the repository exists, it needs credentials", status)
	}
}
