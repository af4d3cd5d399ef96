package registry

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	orasregistry "oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/retry"
)

const (
	connectTimeout = 5 * time.Second

	// tagsPerPage is the most that every registry can be asked for. Many give fewer.
	tagsPerPage = 1000
)

func (c *Client) openRemote(ref Reference) (*remote.Repository, error) {
	c.connect.Do(func() { c.http, c.err = newHTTPClient(c.Access) })
	if c.err != nil {
		return nil, c.err
	}
	return &remote.Repository{
		Client:           c.http,
		Reference:        orasregistry.Reference{Registry: ref.host, Repository: ref.repo},
		PlainHTTP:        c.Access.PlainHTTP || isLoopback(ref.host) && c.Access.CA == nil,
		SkipReferrersGC:  true,
		TagListPageSize:  tagsPerPage,
		MaxMetadataBytes: maxSummarySize,
	}, nil
}

func newHTTPClient(access Access) (*auth.Client, error) {
	credential, err := credentialsOf(access)
	if err != nil {
		return nil, err
	}
	base := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
		TLSHandshakeTimeout: connectTimeout,
		MaxIdleConnsPerHost: 2 * requestsAtOnce,
		IdleConnTimeout:     stallTimeout / 2,
		ForceAttemptHTTP2:   true,
		// Ending a request leaves its HTTP/2 connection in use, so a dead one has to be found out.
		HTTP2: &http.HTTP2Config{SendPingTimeout: stallTimeout},
	}
	if access.CA != nil {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		if !roots.AppendCertsFromPEM(access.CA) {
			return nil, errors.New("the CA that was given holds no PEM certificate")
		}
		base.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	return &auth.Client{
		Client: &http.Client{
			Transport: &retry.Transport{Base: paced{base}, Policy: func() retry.Policy { return &retryPolicy{} }},
		},
		Header:     http.Header{"User-Agent": {"crdpm"}},
		Cache:      auth.NewCache(),
		Credential: credential,
	}, nil
}

func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	addr, err := netip.ParseAddr(name)
	return name == "localhost" || err == nil && addr.IsLoopback()
}
