package registry_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/crdpm/crdpm/registry"
)

// The tests in this file are for the habits of Quay, Harbor and their like.

// statusOf asks the registry behind a stand-in whether it has a manifest.
func statusOf(next http.Handler, reference string) int {
	reply := httptest.NewRecorder()
	next.ServeHTTP(reply, httptest.NewRequest(http.MethodHead, "http://127.0.0.1/v2/apis/widgets/manifests/"+reference, nil))
	return reply.Code
}

func TestReferrersOfAnUnknownSubjectAreAnError(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusBadRequest, http.StatusNotFound} { // The first is Quay's.
		newQuay := func() registry.Reference {
			return withReferrersAPI(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				switch {
				case strings.Contains(r.URL.Path, "/referrers/") && statusOf(next, path.Base(r.URL.Path)) != http.StatusOK:
					http.Error(w, `{"errors":[{"code":"MANIFEST_INVALID"}]}`, status)
					return
				case r.Method == http.MethodPut:
					w.Header().Set("OCI-Subject", "sha256:"+strings.Repeat("0", 64)) // A client then keeps no referrers tag.
				}
				next.ServeHTTP(w, r)
			})
		}
		quay, other, folder := newQuay(), newQuay(), newFolder(t)
		key := publishSigned(t, quay)
		wantVerified(t, new(registry.Client), quay, "v1.0.0 v1.1.0", key)
		for _, hop := range [][2]registry.Reference{{quay, other}, {other, folder}} {
			wantMirrored(t, hop[0], hop[1], "", "v1.0.0:new+1 v1.1.0:new+1 v1.2.0:new+0")
			wantMirrored(t, hop[0], hop[1], "", "v1.0.0:old+0 v1.1.0:old+0 v1.2.0:old+0")
			wantVerified(t, new(registry.Client), hop[1], "v1.0.0 v1.1.0", key)
		}
	}
}

// hiding returns a repository that answers 401 until it exists, unless the token is for pushing too.
func hiding(t *testing.T, mayPush bool) registry.Reference {
	var exists atomic.Bool
	return proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		needed, token := "pull", r.Header.Get("Authorization")
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			needed = "pull,push"
		}
		switch pushes := strings.Contains(r.URL.RawQuery, "push"); {
		case r.URL.Path == "/token" && pushes && !mayPush:
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/token":
			fmt.Fprintf(w, `{"token":%q}`, map[bool]string{false: "pull", true: "pull,push"}[pushes])
		case token == "Bearer pull,push" || token == "Bearer "+needed && exists.Load():
			if strings.Contains(r.URL.Path, "/manifests/") && r.Method == http.MethodPut {
				exists.Store(true)
			}
			next.ServeHTTP(w, r)
		default:
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="http://%s/token",scope="repository:apis/widgets:%s"`, r.Host, needed))
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
}

func TestAMissingRepositoryAnswers401(t *testing.T) {
	t.Parallel()
	first := hiding(t, true)
	for _, opts := range []registry.PublishOptions{{DryRun: true}, {}} {
		if _, err := new(registry.Client).Publish(t.Context(), first, draft(t, "v1.0.0"), opts); err != nil {
			t.Fatalf("with %+v: %v", opts, err)
		}
	}
	wantMirrored(t, first, hiding(t, true), "", "v1.0.0:new+0")

	_, err := new(registry.Client).Publish(t.Context(), hiding(t, false), draft(t, "v1.0.0"), registry.PublishOptions{DryRun: true})
	wantError(t, err, "401", "crdpm login")
}

func TestADryRunNeedsNoRightToPush(t *testing.T) {
	t.Parallel()
	ref := proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		switch {
		case r.URL.Path == "/token" && strings.Contains(r.URL.RawQuery, "push"):
			w.WriteHeader(http.StatusForbidden)
		case r.URL.Path == "/token":
			fmt.Fprint(w, `{"token":"pull"}`)
		case r.Header.Get("Authorization") == "":
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token"`)
			w.WriteHeader(http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
	if _, err := new(registry.Client).Publish(t.Context(), ref, draft(t, "v1.0.0"), registry.PublishOptions{DryRun: true}); err != nil {
		t.Error(err)
	}
}

// interruptedHarbor returns a repository that takes each manifest's tag or digest only once, and fails the first write of v1.0.0.
func interruptedHarbor(t *testing.T) registry.Reference {
	var (
		written     sync.Map
		interrupted atomic.Bool
	)
	return proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodPut || !strings.Contains(r.URL.Path, "/manifests/") {
			next.ServeHTTP(w, r)
		} else if path.Base(r.URL.Path) == "v1.0.0" && interrupted.CompareAndSwap(false, true) {
			w.WriteHeader(http.StatusForbidden)
		} else if _, again := written.LoadOrStore(r.URL.Path, true); again {
			http.Error(w, `{"errors":[{"code":"PRECONDITION","message":"configured as immutable"}]}`, http.StatusPreconditionFailed)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func TestAnInterruptedWriteIsFinishedWhereTagsAreImmutable(t *testing.T) {
	t.Parallel()
	ref, copied := interruptedHarbor(t), interruptedHarbor(t)
	_, err := publish(t, ref, draft(t, "v1.0.0", "size"))
	wantError(t, err, "403")
	_, err = publish(t, ref, draft(t, "v1.0.0", "other"))
	if wantError(t, err, "standard-v1.0.0", "new version"); !errors.Is(err, registry.ErrImmutable) || registry.IsTemporary(err) {
		t.Errorf("other content is worth another try: %v", err)
	}
	if _, err := publish(t, ref, draft(t, "v1.0.0", "size")); err != nil {
		t.Fatal(err)
	}

	_, err = mirror(t, ref, copied, "")
	wantError(t, err, "403")
	wantMirrored(t, ref, copied, "", "v1.0.0:new+0")
	wantCopy(t, ref, copied)
}

func TestOtherTagsAreNoVersions(t *testing.T) {
	t.Parallel()
	ref := proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if !strings.HasSuffix(r.URL.Path, "/tags/list") {
			next.ServeHTTP(w, r)
			return
		}
		fmt.Fprint(w, `{"tags":["latest","v1","1.2","main-20260101","sha256-1234.sig","sha256-1234","standard-v1.0.0","v1.0.0"]}`)
	})
	must(publish(t, ref, draft(t, "v1.0.0")))
	if l := must(new(registry.Client).List(t.Context(), ref, "")); len(l.Releases) != 1 || len(l.Bad) != 0 {
		t.Errorf("it lists %+v", l)
	}
}
