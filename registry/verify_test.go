package registry_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	ggcr "github.com/google/go-containerregistry/pkg/registry"

	"github.com/crdpm/crdpm/internal/test/testsign"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/registry"
)

// verified returns the versions that one of the keys has signed, or the error.
func verified(t *testing.T, client *registry.Client, ref registry.Reference, keys ...string) string {
	releases, err := client.Releases(t.Context(), ref)
	if err == nil {
		releases, _, err = client.Verify(t.Context(), releases, must(registry.ParseSigners(&v1alpha1.Verify{PublicKeys: keys})))
	}
	if err != nil {
		return "error: " + err.Error()
	}
	var all []string
	for _, r := range releases {
		all = append(all, r.Version.String())
	}
	return strings.Join(all, " ")
}

func wantVerified(t *testing.T, client *registry.Client, ref registry.Reference, want string, keys ...*testsign.Key) {
	t.Helper()
	var pems []string
	for _, key := range keys {
		pems = append(pems, key.PEM)
	}
	if got := verified(t, client, ref, pems...); got != want {
		t.Errorf("verified in %s: got %q, want %q", ref, got, want)
	}
}

// publishSigned publishes v1.0.0 with a bundle, v1.1.0 with a tag, and v1.2.0 unsigned.
func publishSigned(t *testing.T, ref registry.Reference) *testsign.Key {
	for _, version := range []string{"v1.0.0", "v1.1.0", "v1.2.0"} {
		must(publish(t, ref, draft(t, version, "size")))
	}
	key := testsign.NewKey(t)
	key.Sign(ref, "v1.0.0", testsign.Bundle)
	key.Sign(ref, "v1.1.0", testsign.Tag)
	return key
}

// withReferrersAPI is proxy for a registry that has that API.
func withReferrersAPI(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, next http.Handler)) registry.Reference {
	next := ggcr.New(ggcr.WithReferrersSupport(true), ggcr.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, next) }))
	t.Cleanup(server.Close)
	return reference("oci://" + server.Listener.Addr().String() + "/apis/widgets")
}

// eachKindOfReferrers adds to eachStore the ways in which registries tell of referrers.
func eachKindOfReferrers(t *testing.T, test func(t *testing.T, ref registry.Reference)) {
	eachStore(t, test)
	t.Run("referrers API", func(t *testing.T) {
		test(t, withReferrersAPI(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.Contains(r.URL.Path, "/referrers/") && r.URL.Query().Has("artifactType") {
				t.Errorf("%s is filtered", r.URL)
			}
			if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/manifests/") {
				w.Header().Set("OCI-Subject", "sha256:"+strings.Repeat("0", 64)) // A client then keeps no referrers tag.
			}
			next.ServeHTTP(w, r)
		}))
	})
	t.Run("deleting forbidden", func(t *testing.T) {
		test(t, proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodDelete {
				w.WriteHeader(http.StatusMethodNotAllowed)
				return
			}
			next.ServeHTTP(w, r)
		}))
	})
}

func TestVerify(t *testing.T) {
	eachKindOfReferrers(t, func(t *testing.T, ref registry.Reference) {
		ours, theirs := publishSigned(t, ref), testsign.NewKey(t)
		theirs.Sign(ref, "v1.0.0", testsign.Bundle)
		client := new(registry.Client)
		wantVerified(t, client, ref, "v1.0.0 v1.1.0", ours)
		wantVerified(t, client, ref, "v1.0.0", theirs)
		wantVerified(t, client, ref, "", testsign.NewKey(t))
		theirs.Sign(ref, "v1.2.0", testsign.Tag)
		wantVerified(t, client, ref, "v1.0.0 v1.1.0 v1.2.0", ours, theirs)
	})
}

func TestReferrersAreFoundHoweverTheyAreListed(t *testing.T) {
	for name, answer := range map[string]func(http.ResponseWriter){
		"the API is a bad request": func(w http.ResponseWriter) { w.WriteHeader(http.StatusBadRequest) },
		"the API is not allowed":   func(w http.ResponseWriter) { w.WriteHeader(http.StatusMethodNotAllowed) },
		"the API came after the signature": func(w http.ResponseWriter) {
			w.Header().Set("Content-Type", "application/vnd.oci.image.index.v1+json")
			fmt.Fprint(w, `{"manifests":[]}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			var signed atomic.Bool
			ref := proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if signed.Load() && strings.Contains(r.URL.Path, "/referrers/") {
					answer(w)
					return
				}
				next.ServeHTTP(w, r)
			})
			key := publishSigned(t, ref)
			signed.Store(true)
			wantVerified(t, new(registry.Client), ref, "v1.0.0 v1.1.0", key)
		})
	}

	t.Run("with no artifactType, beside one that was deleted", func(t *testing.T) {
		edited := 0
		ref := proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/manifests/sha256-") && !strings.HasSuffix(r.URL.Path, ".sig") {
				// Its media type keeps the registry from looking for it.
				gone := `{"mediaType":"application/vnd.example","size":9,"digest":"sha256:` + strings.Repeat("1", 64) + `"}`
				index := strings.NewReplacer(`"artifactType"`, `"ignored"`, `"manifests":[`, `"manifests":[`+gone+",").Replace(string(must(io.ReadAll(r.Body))))
				edited++
				next.ServeHTTP(httptest.NewRecorder(), withBody(r, index))
				w.WriteHeader(http.StatusCreated)
				return
			}
			next.ServeHTTP(w, r)
		})
		wantVerified(t, new(registry.Client), ref, "v1.0.0 v1.1.0", publishSigned(t, ref))
		if edited != 1 {
			t.Errorf("%d referrers tags were written", edited)
		}
	})
}

func withBody(r *http.Request, body string) *http.Request {
	r.Body, r.ContentLength = io.NopCloser(strings.NewReader(body)), int64(len(body))
	return r
}

// A wiretap notes the requests to a registry, and refuses one of them.
type wiretap struct {
	mu     sync.Mutex
	paths  []string
	refuse int
	// barred is a request that is refused whenever it comes.
	barred atomic.Value
}

func (tap *wiretap) handle(w http.ResponseWriter, r *http.Request, next http.Handler) {
	tap.mu.Lock()
	tap.paths = append(tap.paths, r.Method+" "+r.URL.Path)
	refused := len(tap.paths) == tap.refuse || tap.barred.Load() == r.Method+" "+r.URL.Path
	tap.mu.Unlock()
	if refused {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	next.ServeHTTP(w, r)
}

// reset returns the requests so far. Of those that follow it refuses the nth, or none for zero.
func (tap *wiretap) reset(n int) (paths []string) {
	tap.mu.Lock()
	defer tap.mu.Unlock()
	paths, tap.paths, tap.refuse = tap.paths, nil, n
	return paths
}

func containing(part string) func(string) bool {
	return func(s string) bool { return strings.Contains(s, part) }
}

func TestAFailureToFetchASignatureRejectsNothing(t *testing.T) {
	var tap wiretap
	ref := proxy(t, tap.handle)
	signers := must(registry.ParseSigners(&v1alpha1.Verify{PublicKeys: []string{publishSigned(t, ref).PEM}}))
	releases := must(new(registry.Client).Releases(t.Context(), ref))
	tap.reset(0)
	trusted, rejected, err := new(registry.Client).Verify(t.Context(), releases, signers)
	if len(trusted) != 2 || len(rejected) != 1 || !strings.Contains(rejected[0].Remedy, "/apis/widgets@"+releases[2].Digest) {
		t.Errorf("undisturbed, it trusts %d and rejects %v: %v", len(trusted), rejected, err)
	}
	// By name and not by count, since a request that one round gave up can arrive in the next.
	for _, request := range tap.reset(0) {
		tap.barred.Store(request)
		trusted, rejected, err := new(registry.Client).Verify(t.Context(), releases, signers)
		if _, ok := errors.AsType[*registry.Error](err); !ok {
			t.Errorf("with %s refused, it trusts %d and rejects %d: %v", request, len(trusted), len(rejected), err)
		}
	}
}

func TestSignaturesAreCachedAndVerdictsAreNot(t *testing.T) {
	var tap wiretap
	ref, dir := proxy(t, tap.handle), t.TempDir()
	ours, theirs := publishSigned(t, ref), testsign.NewKey(t)
	online := func() *registry.Client { return &registry.Client{CacheDir: dir} }
	offline := func() *registry.Client { return &registry.Client{CacheDir: dir, Offline: true} }

	must(online().Releases(t.Context(), ref))
	if got := verified(t, offline(), ref, ours.PEM); !strings.Contains(got, "reading its signatures: that is not in the cache") {
		t.Errorf("offline, with no signature ever read: %s", got)
	}
	wantVerified(t, online(), ref, "v1.0.0 v1.1.0", ours)

	tap.reset(0)
	wantVerified(t, online(), ref, "v1.0.0 v1.1.0", ours)
	if requests := tap.reset(0); slices.ContainsFunc(requests, containing("/blobs/")) || len(requests) > 4 {
		t.Errorf("a warm run asks for %q", requests)
	}
	wantVerified(t, online(), ref, "", theirs)
	if requests := tap.reset(0); slices.ContainsFunc(requests, containing("/blobs/")) {
		t.Errorf("a warm run with another key asks for %q", requests)
	}
	wantVerified(t, offline(), ref, "v1.0.0 v1.1.0", ours)
	wantVerified(t, offline(), ref, "", theirs)
	if requests := tap.reset(0); len(requests) > 0 {
		t.Errorf("offline, it asks for %q", requests)
	}

	theirs.Sign(ref, "v1.0.0", testsign.Bundle)
	wantVerified(t, online(), ref, "v1.0.0", theirs)
	ours.Sign(ref, "v1.2.0", testsign.Bundle)
	wantVerified(t, online(), ref, "v1.0.0 v1.1.0 v1.2.0", ours)
	tap.reset(0)
	wantVerified(t, online(), ref, "v1.0.0 v1.1.0 v1.2.0", ours)
	if requests := tap.reset(0); len(requests) != 1 {
		t.Errorf("with every release signed, a warm run asks for %q", requests)
	}
}

func TestSignaturesAreBounded(t *testing.T) {
	ref := proxy(t, new(wiretap).handle)
	key := publishSigned(t, ref)
	for range 65 {
		key.Sign(ref, "v1.2.0", testsign.Bundle)
	}
	if got := verified(t, new(registry.Client), ref, key.PEM); !strings.Contains(got, "v1.2.0: reading its signatures: it has 65 signatures, and the limit is 64") {
		t.Error(got)
	}
}
