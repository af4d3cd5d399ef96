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
	silenceTimeout = 15 * time.Second
	requestTimeout = 5 * time.Minute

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
		PlainHTTP:        c.Access.PlainHTTP || isLoopback(ref.host) && c.lacksTLS(ctx, ref.host),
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
		DialContext:         dial,
		TLSHandshakeTimeout: connectTimeout,
		MaxIdleConnsPerHost: 2 * requestsAtOnce,
		IdleConnTimeout:     silenceTimeout / 2,
		ForceAttemptHTTP2:   true,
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
			Transport: &retry.Transport{Base: base, Policy: func() retry.Policy { return &patience{} }},
			Timeout:   requestTimeout,
		},
		Header:     http.Header{"User-Agent": {"crdpm"}},
		Cache:      auth.NewCache(),
		Credential: credential,
	}, nil
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return impatientConn{conn}, nil
}

// An impatientConn fails once nothing has moved in either direction for a while,
// however far a request has come.
type impatientConn struct{ net.Conn }

func (c impatientConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silenceTimeout)) // It fails only where the read does.
	return c.Conn.Read(p)
}

func (c impatientConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(silenceTimeout)) // It fails only where the write does.
	return c.Conn.Write(p)
}

func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	addr, err := netip.ParseAddr(name)
	return name == "localhost" || err == nil && addr.IsLoopback()
}

// lacksTLS reports whether host answers a handshake in plain HTTP, or has
// nothing on the port that TLS would use by default.
func (c *Client) lacksTLS(ctx context.Context, host string) bool {
	if known, ok := c.plain.Load(host); ok {
		return known.(bool)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, "https://"+host+"/v2/", http.NoBody)
	if err != nil {
		return false
	}
	response, err := c.http.Client.Do(request)
	if err == nil {
		response.Body.Close()
	}
	if plain := errors.Is(err, http.ErrSchemeMismatch); plain || err == nil {
		c.plain.Store(host, plain)
		return plain
	}
	dial, ok := errors.AsType[*net.OpError](err)
	return ok && dial.Op == "dial"
}
