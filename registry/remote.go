package registry

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"time"

	orasregistry "oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/retry"
)

const (
	connectTimeout = 5 * time.Second
	silenceTimeout = 15 * time.Second
	requestTimeout = 3 * time.Minute
)

func newHTTPClient() (*auth.Client, error) {
	docker, err := dockerCredentials()
	if err != nil {
		return nil, fmt.Errorf("reading Docker's config: %w", err)
	}
	transport := retry.NewTransport(&http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         dial,
		TLSHandshakeTimeout: connectTimeout,
		MaxIdleConnsPerHost: requestsAtOnce,
		IdleConnTimeout:     silenceTimeout / 2,
		ForceAttemptHTTP2:   true,
	})
	transport.Policy = func() retry.Policy {
		return &retry.GenericPolicy{Retryable: isBusy, Backoff: retry.DefaultBackoff, MinWait: 100 * time.Millisecond, MaxWait: 3 * time.Second, MaxRetry: 4}
	}
	return &auth.Client{
		Client:     &http.Client{Transport: transport, Timeout: requestTimeout},
		Header:     http.Header{"User-Agent": {"crdpm"}},
		Cache:      auth.NewCache(),
		Credential: credentials.Credential(docker),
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

// dockerCredentials has none for a process without a home, such as a service.
func dockerCredentials() (credentials.Store, error) {
	if home, _ := os.UserHomeDir(); home == "" && os.Getenv("DOCKER_CONFIG") == "" {
		return credentials.NewMemoryStore(), nil
	}
	return credentials.NewStoreFromDocker(credentials.StoreOptions{})
}

// isBusy retries a registry that answers, but not one that cannot be reached:
// that is worth telling at once.
func isBusy(response *http.Response, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	return response.StatusCode == http.StatusTooManyRequests || response.StatusCode >= http.StatusInternalServerError, nil
}

func openRemote(ctx context.Context, client *auth.Client, ref Reference) store {
	return &remote.Repository{
		Client:           client,
		Reference:        orasregistry.Reference{Registry: ref.host, Repository: ref.repo},
		PlainHTTP:        isLoopback(ref.host) && lacksTLS(ctx, client.Client, ref.host),
		SkipReferrersGC:  true,
		MaxMetadataBytes: maxSummarySize,
	}
}

func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	addr, err := netip.ParseAddr(name)
	return name == "localhost" || err == nil && addr.IsLoopback()
}

// lacksTLS reports whether host answers a handshake in plain HTTP, or has
// nothing on the port that TLS would use by default.
func lacksTLS(ctx context.Context, client *http.Client, host string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, "https://"+host+"/v2/", http.NoBody)
	if err != nil {
		return false
	}
	response, err := client.Do(request)
	if err == nil {
		response.Body.Close()
	}
	dial, ok := errors.AsType[*net.OpError](err)
	return errors.Is(err, http.ErrSchemeMismatch) || ok && dial.Op == "dial"
}
