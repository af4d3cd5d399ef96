// Package cloud lets a pod use the identity that EKS, GKE or AKS gives it, at that cloud's registries.
package cloud

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"sync"
	"time"
)

const (
	// loginTimeout bounds what a public repository has to wait for an identity that does not answer.
	loginTimeout = 5 * time.Second
	// retryPause keeps the requests of one run from each waiting so.
	retryPause = 30 * time.Second
)

// A provider is one cloud.
type provider struct {
	// registries matches its hosts, and none that a customer could name.
	registries *regexp.Regexp
	// login gets a password for one of them, which it reaches by the given transport.
	login func(ctx context.Context, host string, registry http.RoundTripper) (password, error)
}

type password struct {
	user, secret string
	expires      time.Time
}

// An Identity holds a pod's passwords for the registries of one cloud. It is safe for concurrent use.
type Identity struct {
	provider
	warn     func(message string)
	sessions sync.Map // host → *session
}

// New returns the identity on "aws", "gcp" or "azure". It asks for nothing until one
// of that cloud's registries is used. Warn hears why there is no password.
func New(name string, warn func(message string)) (*Identity, error) {
	switch name {
	case "aws":
		return &Identity{provider: amazon(), warn: warn}, nil
	case "gcp":
		return &Identity{provider: google(), warn: warn}, nil
	case "azure":
		return &Identity{provider: azure(), warn: warn}, nil
	}
	return nil, fmt.Errorf("unknown cloud %q: want aws, gcp or azure", name)
}

// Transport adds a host's password to each request over TLS that has no credentials yet. So neither a
// redirect nor a challenge that names another host takes it along, and no client keeps it past its time.
// Without a password the request goes as it is, which does for a public repository.
func (id *Identity) Transport(next http.RoundTripper) http.RoundTripper { return transport{id, next} }

type transport struct {
	*Identity
	next http.RoundTripper
}

func (t transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Scheme == "https" && t.registries.MatchString(r.URL.Host) && r.Header.Get("Authorization") == "" {
		if p := t.password(r.Context(), r.URL.Host); time.Now().Before(p.expires) {
			r = r.Clone(r.Context())
			r.SetBasicAuth(p.user, p.secret)
		}
	}
	return t.next.RoundTrip(r)
}

// A session is the latest password for one host.
type session struct {
	mu      sync.Mutex
	current password
	renew   time.Time
}

// password renews one when half its time is up, so that a failure to do so leaves time for further tries.
func (t transport) password(ctx context.Context, host string) password {
	stored, _ := t.sessions.LoadOrStore(host, &session{})
	s := stored.(*session)
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Now().Before(s.renew) {
		return s.current
	}
	// The outcome is for every request, so the end of this one must not decide it.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), loginTimeout)
	defer cancel()
	if p, err := t.login(ctx, host, t.next); err != nil {
		t.warn(fmt.Sprintf("the pod's cloud identity gives no password for %s: %v", host, err))
		s.renew = time.Now().Add(retryPause)
	} else {
		s.current, s.renew = p, time.Now().Add(time.Until(p.expires)/2)
	}
	return s.current
}
