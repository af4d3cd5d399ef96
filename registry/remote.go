package registry

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"net/url"

	orasregistry "oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/retry"

	"github.com/crdpm/crdpm/internal/upstream/wire"
)

// tagsPerPage is the most that every registry can be asked for. Many give fewer.
const tagsPerPage = 1000

func (c *Client) openRemote(ctx context.Context, ref Reference) (*remote.Repository, error) {
	c.connect.Do(func() { c.http, c.err = newHTTPClient(c.Access) })
	if c.err != nil {
		return nil, c.err
	}
	return &remote.Repository{
		Client:           c.http,
		Reference:        orasregistry.Reference{Registry: ref.host, Repository: ref.repo},
		PlainHTTP:        c.Access.PlainHTTP || wire.IsLoopback((&url.URL{Host: ref.host}).Hostname()) && (c.Access.CA == nil || c.lacksTLS(ctx, ref.host)),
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
	roots, err := wire.Roots(access.CA)
	if err != nil {
		return nil, err
	}
	base := wire.NewTransport(&tls.Config{RootCAs: roots})
	base.MaxIdleConnsPerHost = 2 * requestsAtOnce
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

// lacksTLS settles the one case that no rule can: a run's CA may be meant for another host than its loopback one.
func (c *Client) lacksTLS(ctx context.Context, host string) bool {
	request, _ := http.NewRequestWithContext(ctx, http.MethodHead, "https://"+host+"/v2/", http.NoBody) // The host was parsed.
	response, err := c.http.Client.Do(request)
	if err == nil {
		response.Body.Close()
	}
	return errors.Is(err, http.ErrSchemeMismatch)
}
