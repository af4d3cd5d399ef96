package fleet

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"
)

const (
	// defaultPatience outlasts the 30 s that an API server waits for a webhook.
	defaultPatience = 35 * time.Second
	tick            = 100 * time.Millisecond
	// renewal is how soon a credential plugin that hangs in the middle of a run is noticed.
	renewal = time.Second
)

// patiently returns what ask does, unless the cluster keeps it waiting with not one byte of an answer for
// longer than patience. A deadline would fail a cluster for being large. It abandons ask, since nothing
// interrupts a credential plugin.
func patiently[T any](
	ctx context.Context, config *rest.Config, patience time.Duration, ask func(context.Context, *rest.Config) (T, error),
) (none T, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	v, config := &vigil{}, rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return watchedTransport{next, v} })

	var (
		result T
		done   = make(chan error, 1)
	)
	go func() {
		err := v.stayLoggedIn(ctx, config)
		if err == nil {
			result, err = ask(ctx, config)
		}
		done <- err
	}()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for silence := time.Duration(0); silence < patience; {
		select {
		case err := <-done:
			return result, err
		case <-ctx.Done():
			return none, ctx.Err()
		case <-ticker.C:
		}
		if v.heard.Swap(false) {
			silence = 0
		} else if v.waiting.Load() > 0 || v.loggingIn.Load() || !v.reached.Load() {
			silence += tick
		}
	}
	if v.loggingIn.Load() {
		return none, fmt.Errorf("the credential plugin %s gave no answer within %s. If it waits for a login, run a command on this context alone first",
			config.ExecProvider.Command, patience)
	}
	return none, fmt.Errorf("the cluster has answered nothing for %s; --request-timeout sets how long to wait", patience)
}

// A vigil knows whether a run waits for its cluster.
type vigil struct {
	waiting atomic.Int32
	// heard is set by each answer, and reached by the first.
	heard, reached, loggingIn atomic.Bool
}

// stayLoggedIn runs the credential plugin, if there is one, now and whenever its answer has expired. Left to a request,
// it would run where the transport does not see it, and use up the few seconds in which a cluster must be reached.
func (v *vigil) stayLoggedIn(ctx context.Context, config *rest.Config) error {
	transport, err := config.TransportConfig()
	if err != nil || !transport.HasCertCallback() {
		return err
	}
	logIn := func() error {
		v.loggingIn.Store(true)
		defer v.loggingIn.Store(false)
		_, err := transport.TLS.GetCertHolder.GetCert() // It fetches a token too, and client-go keeps both.
		return err
	}
	if err := logIn(); err != nil {
		return fmt.Errorf("getting credentials: %w", err)
	}
	go func() {
		for time.Sleep(renewal); ctx.Err() == nil && logIn() == nil; { // The next request tells of a failure.
			time.Sleep(renewal)
		}
	}()
	return nil
}

func await[T any](v *vigil, answer func() (T, error)) (T, error) {
	v.waiting.Add(1)
	defer v.waiting.Add(-1)
	value, err := answer()
	if err == nil {
		v.heard.Store(true)
		v.reached.Store(true)
	}
	return value, err
}

type watchedTransport struct {
	next http.RoundTripper
	*vigil
}

func (t watchedTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

func (t watchedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := await(t.vigil, func() (*http.Response, error) { return t.next.RoundTrip(request) })
	if err == nil && !request.URL.Query().Has("watch") { // A watch may have nothing to tell.
		response.Body = watchedBody{response.Body, t.vigil}
	}
	return response, err
}

type watchedBody struct {
	io.ReadCloser
	*vigil
}

func (b watchedBody) Read(p []byte) (int, error) {
	return await(b.vigil, func() (int, error) { return b.ReadCloser.Read(p) })
}
