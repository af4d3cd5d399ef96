package gitrepo

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync/atomic"

	"github.com/crdpm/crdpm/internal/upstream/wire"
)

const (
	service      = "git-upload-pack"
	greetingPath = "/info/refs"
)

// A login is a user and a password.
type login struct{ username, password string }

// An httpServer speaks Git's smart HTTP.
type httpServer struct {
	url     URL
	address *url.URL
	client  *wire.Client
	// headers are those of the user's http.extraHeader.
	headers http.Header
	// given is the login of the Access or the URL, and accepted the last one that the server took.
	given    login
	accepted atomic.Pointer[login]
	// others find the user's own logins.
	others []func(context.Context, *url.URL, string) (login, bool)
}

func newHTTPServer(u URL, address *url.URL, access Access, config userConfig) (server, error) {
	if err := wire.Check(address); err != nil {
		return nil, err
	}
	s := &httpServer{url: u, address: address, given: login{access.Username, access.Password}, headers: http.Header{}}
	if s.given == (login{}) {
		password, _ := address.User.Password()
		s.given = login{address.User.Username(), password}
	}
	if s.given.password != "" { // A token needs some user, and hosts do not mind which.
		s.given.username = cmp.Or(s.given.username, "git")
	} else if access.UsersOwn {
		s.others = append(s.others, netrcLogin, helperLogin)
	}
	address.User = nil
	s.accepted.Store(&s.given)

	for _, header := range config.forURL(address, "extraheader") {
		if name, value, ok := strings.Cut(header, ":"); ok {
			s.headers.Add(name, strings.TrimSpace(value))
		} else {
			clear(s.headers)
		}
	}
	ca := access.CA
	if files := config.forURL(address, "sslcainfo"); len(ca) == 0 && len(files) > 0 {
		var err error
		if ca, err = os.ReadFile(expandHome(files[len(files)-1])); err != nil {
			return nil, err
		}
	}
	roots, err := wire.Roots(ca)
	if err != nil {
		return nil, err
	}
	s.client = wire.NewClient(address, &tls.Config{RootCAs: roots})
	return s, nil
}

func (s *httpServer) open(ctx context.Context, l limits) (session, error) {
	return converse(ctx, &httpConnection{httpServer: s, base: s.address, login: *s.accepted.Load()}, l)
}

type httpConnection struct {
	*httpServer
	// base is where the greeting came from, after redirects.
	base  *url.URL
	login login
}

func (*httpConnection) Close() error { return nil }

func (c *httpConnection) redact(said string) string {
	secrets := []string{c.login.password}
	for _, values := range c.private() {
		for _, value := range values {
			secrets = append(secrets, value[strings.LastIndex(value, " ")+1:])
		}
	}
	return c.url.with(secrets...).redact(said)
}

func (c *httpConnection) private() http.Header {
	header := c.headers.Clone()
	maps.Copy(header, wire.BasicAuth(c.login.username, c.login.password))
	return header
}

func (c *httpConnection) ask(ctx context.Context, request []byte) (io.ReadCloser, error) {
	response, err := c.send(ctx, request)
	for _, find := range c.others {
		if err != nil || response.StatusCode != http.StatusUnauthorized || !c.client.IsHome(response.Request.URL) {
			break
		}
		if found, ok := find(ctx, c.address, c.given.username); ok {
			response.Body.Close()
			c.login = found
			response, err = c.send(ctx, request)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := c.check(response); err != nil {
		response.Body.Close()
		return nil, err
	}
	c.accepted.Store(new(c.login))
	if request == nil {
		c.follow(response.Request.URL)
	}
	return drained{response.Body}, nil
}

func (c *httpConnection) send(ctx context.Context, body []byte) (*http.Response, error) {
	method, target := http.MethodPost, c.base.JoinPath(service)
	if body == nil {
		method, target = http.MethodGet, c.base.JoinPath(greetingPath)
		target.RawQuery = strings.TrimPrefix(target.RawQuery+"&service="+service, "&")
	}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "git/2 crdpm") // Some hosts show others a web page.
	request.Header.Set("Git-Protocol", "version=2")
	if body != nil {
		request.Header.Set("Content-Type", "application/x-"+service+"-request")
		request.Header.Set("Accept", "application/x-"+service+"-result")
	}
	return c.client.Do(request, c.private())
}

// follow sends further requests to where the greeting came from, as git does for a repository that has moved.
func (c *httpConnection) follow(greeted *url.URL) {
	base := &url.URL{Scheme: greeted.Scheme, Host: greeted.Host, Path: strings.TrimSuffix(greeted.Path, greetingPath)}
	if c.client.IsHome(base) {
		base.RawQuery = c.address.RawQuery
	}
	c.base = base
}

func (c *httpConnection) check(response *http.Response) error {
	denied := response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden
	switch status := wire.Status(response); {
	case denied && !c.client.IsHome(response.Request.URL):
		return fmt.Errorf("the server redirects to %s, which answers %s and gets no credentials: name the repository there", response.Request.URL.Host, status)
	case denied && len(c.private()) > 0:
		return fmt.Errorf("the server refuses the credentials (%s)", status)
	case denied && len(c.others) > 0:
		return fmt.Errorf("the server answers %s: if the repository exists, give git a credential helper for it", status)
	case denied:
		return fmt.Errorf("the server answers %s: if the repository exists, it needs credentials", status)
	case response.StatusCode == http.StatusNotFound:
		return fmt.Errorf("no Git repository is there (%s)", status)
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("the server answers %s", status)
	case !strings.HasPrefix(response.Header.Get("Content-Type"), "application/x-"+service):
		return errors.New("the answer is not that of a Git server; a repository that is served as plain files can only be imported")
	}
	return nil
}

// drained reads to the end of a body that has only its end left, so that the connection is used again.
type drained struct{ io.ReadCloser }

func (d drained) Close() error {
	_, _ = d.Read(make([]byte, 1))
	return d.ReadCloser.Close()
}
