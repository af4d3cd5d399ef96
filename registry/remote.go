package registry

import (
	"context"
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

func (c *Client) openRemote(ctx context.Context, ref Reference) (*remote.Repository, error) {
	c.connect.Do(func() { c.http, c.err = newHTTPClient(c.Access) })
	if c.err != nil {
		return nil, c.err
	}
	return &remote.Repository{
		Client:           c.http,
		Reference:        orasregistry.Reference{Registry: ref.host, Repository: ref.repo},
		PlainHTTP:        c.Access.PlainHTTP || isLoopback(ref.host) && (c.Access.CA == nil || c.lacksTLS(ctx, ref.host)),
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
	var transport http.RoundTripper = paced{base}
	if access.Identity != nil && access.DockerConfig == nil && !access.PlainHTTP {
		transport = access.Identity.Transport(transport)
	}
	return &auth.Client{
		Client: &http.Client{
			Transport: &retry.Transport{Base: transport, Policy: func() retry.Policy { return &retryPolicy{} }},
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

// lacksTLS settles the one case that no rule can: a run's CA may be meant for another host than its loopback one.
func (c *Client) lacksTLS(ctx context.Context, host string) bool {
	request, _ := http.NewRequestWithContext(ctx, http.MethodHead, "https://"+host+"/v2/", http.NoBody) // The host was parsed.
	response, err := c.http.Client.Do(request)
	if err == nil {
		response.Body.Close()
	}
	return errors.Is(err, http.ErrSchemeMismatch)
}
