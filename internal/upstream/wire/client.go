// Package wire is how Git and chart repositories are spoken to: within limits of time and size,
// never in the clear, and with credentials for one host alone. Registries get the same limits of time.
package wire

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"
)

// ConnectTimeout is the time for a connection, and again for its TLS handshake.
const ConnectTimeout = 5 * time.Second

const maxRedirects = 10

// A Client makes requests on behalf of one repository. It is safe for concurrent use.
type Client struct {
	home       *url.URL
	own, other *http.Transport
}

// NewClient returns a client for the repository at home. Of config, other hosts get only the roots.
func NewClient(home *url.URL, config *tls.Config) *Client {
	return &Client{home: home, own: NewTransport(config), other: NewTransport(&tls.Config{RootCAs: config.RootCAs})}
}

// NewTransport returns a transport whose only limit of time is [ConnectTimeout]. The rest is for a [Watch].
func NewTransport(config *tls.Config) *http.Transport {
	return &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DialContext:            (&net.Dialer{Timeout: ConnectTimeout}).DialContext,
		TLSClientConfig:        config,
		TLSHandshakeTimeout:    ConnectTimeout,
		IdleConnTimeout:        Patience / 2,
		MaxResponseHeaderBytes: 1 << 20,
		ForceAttemptHTTP2:      true,
		// Ending a request leaves its HTTP/2 connection in use, so a dead one has to be found out.
		HTTP2: &http.HTTP2Config{SendPingTimeout: Patience},
	}
}

// Roots returns the system's authorities and those of ca. Without ca it returns nil, which stands for the system's.
func Roots(ca []byte) (*x509.CertPool, error) {
	if len(ca) == 0 {
		return nil, nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if !roots.AppendCertsFromPEM(ca) {
		return nil, errors.New("the CA that was given holds no PEM certificate")
	}
	return roots, nil
}

// IsLoopback reports whether a host's name, which has no port, stands for this machine.
func IsLoopback(name string) bool {
	addr, _ := netip.ParseAddr(name)
	return name == "localhost" || addr.IsLoopback()
}

// Check refuses a URL that is neither https://, nor http:// on loopback.
func Check(u *url.URL) error {
	switch {
	case u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		return errors.New("want a URL that starts with https:// and a host")
	case u.Scheme == "http" && !IsLoopback(u.Hostname()):
		return errors.New("http:// is for loopback only: use https://")
	}
	return nil
}

// Allows refuses a URL to which the repository may not send its clients.
func (c *Client) Allows(u *url.URL) error {
	if u.Scheme != "https" && (c.home.Scheme == "https" || Check(u) != nil) {
		return fmt.Errorf("the server points to %q, which is not https://", u.Scheme+"://"+u.Host)
	}
	return nil
}

// IsHome reports whether a URL has the scheme, the host and the port of the repository.
func (c *Client) IsHome(u *url.URL) bool { return origin(u) == origin(c.home) }

func origin(u *url.URL) [3]string {
	port := "443"
	if u.Scheme == "http" {
		port = "80"
	}
	return [3]string{u.Scheme, strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port)}
}

// Do sends a request and follows its redirects. Only the repository's own host
// gets the private headers. An error names no URL, whose query may be a secret.
func (c *Client) Do(request *http.Request, private http.Header) (*http.Response, error) {
	client := http.Client{
		Transport: sender{c, private},
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			if len(via) > maxRedirects {
				return fmt.Errorf("the server redirects more than %d times", maxRedirects)
			}
			next.Header.Del("Referer")
			return nil
		},
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return response, err
}

// A sender decides anew for each hop. Go's own rule would pass headers on to another port, and to a subdomain.
type sender struct {
	*Client
	private http.Header
}

func (s sender) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := s.Allows(request.URL); err != nil {
		return nil, err
	}
	request = request.Clone(request.Context())
	request.Header.Set("User-Agent", cmp.Or(request.UserAgent(), "crdpm"))
	if !s.IsHome(request.URL) {
		return s.other.RoundTrip(request)
	}
	maps.Copy(request.Header, s.private)
	return s.own.RoundTrip(request)
}

// BasicAuth returns the header for a user and a password, which is empty if both are.
func BasicAuth(username, password string) http.Header {
	request := http.Request{Header: http.Header{}}
	if username != "" || password != "" {
		request.SetBasicAuth(username, password)
	}
	return request.Header
}

// Status words a response's code, with nothing that the server wrote.
func Status(response *http.Response) string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", response.StatusCode, http.StatusText(response.StatusCode)))
}
