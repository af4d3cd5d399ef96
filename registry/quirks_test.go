package registry_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// The tests in this file put stand-ins for real registries' habits before a plain one.

// pageTags answers a list of tags a few at a time, and reports whether the request was for one.
func pageTags(w http.ResponseWriter, r *http.Request, next http.Handler, size int) bool {
	if !strings.HasSuffix(r.URL.Path, "/tags/list") {
		return false
	}
	from, _ := strconv.Atoi(r.URL.Query().Get("from"))
	r.URL.RawQuery = ""
	reply := httptest.NewRecorder()
	next.ServeHTTP(reply, r)
	var list struct{ Tags []string }
	must(0, json.Unmarshal(reply.Body.Bytes(), &list))
	slices.Reverse(list.Tags)
	if list.Tags = list.Tags[from:]; len(list.Tags) > size {
		list.Tags = list.Tags[:size]
		w.Header().Set("Link", fmt.Sprintf(`<%s?from=%d>; rel="next"`, r.URL.Path, from+size))
	}
	w.WriteHeader(reply.Code)
	must(0, json.NewEncoder(w).Encode(list))
	return true
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(fmt.Sprint(err), part) {
			t.Errorf("%q is missing from the error: %v", part, err)
		}
	}
}

func TestPagesAndThrottling(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	ref := proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if requests.Add(1)%4 == 0 {
			w.WriteHeader(http.StatusTooManyRequests)
		} else if !pageTags(w, r, next, 5) {
			next.ServeHTTP(w, r)
		}
	})
	all := []string{"v1.0.0", "v1.2.0+build", "v1.9.0", "v1.10.0", "v2.0.0-rc.1", "v2.0.0"}
	for _, version := range all {
		must(publish(t, ref, draft(t, version)))
	}
	if got := versions(t, ref); got != strings.Join(all, " ") {
		t.Errorf("versions: %s", got)
	}
}

func TestAPartialListIsNoAnswer(t *testing.T) {
	t.Parallel()
	var broken atomic.Value
	broken.Store("nothing")
	ref := proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.String(), broken.Load().(string)) {
			w.Header().Set("Retry-After", "3600")
			w.WriteHeader(http.StatusTooManyRequests)
		} else if !pageTags(w, r, next, 2) {
			next.ServeHTTP(w, r)
		}
	})
	must(publish(t, ref, draft(t, "v1.0.0")))
	must(publish(t, ref, draft(t, "v1.1.0")))
	for _, part := range []string{"from=2", "manifests/v1.1.0", "/blobs/"} {
		broken.Store(part)
		if !strings.Contains(versions(t, ref), "keeps throttling") {
			t.Errorf("with %s throttled: %s", part, versions(t, ref))
		}
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	for _, form := range []func(time.Time) string{
		func(time.Time) string { return "1" },
		func(open time.Time) string { return open.Add(time.Second).UTC().Format(http.TimeFormat) },
	} {
		var early atomic.Int32
		open := sync.OnceValue(func() time.Time { return time.Now().Add(time.Second) })
		ref := proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if time.Now().Before(open()) {
				early.Add(1)
				w.Header().Set("Retry-After", form(open()))
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			next.ServeHTTP(w, r)
		})
		if got := versions(t, ref); !strings.Contains(got, "no release is published") || early.Load() != 1 {
			t.Errorf("%d requests came early, and the answer is: %s", early.Load(), got)
		}
	}
}

func TestPagesWithoutEnd(t *testing.T) {
	t.Parallel()
	page := fmt.Sprintf(`{"tags":[%s"x"]}`, strings.Repeat(`"x",`, 20_000))
	ref := proxy(t, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		w.Header().Set("Link", "<"+r.URL.Path+`>; rel="next"`)
		must(io.WriteString(w, page))
	})
	if got := versions(t, ref); !strings.Contains(got, "limit of 100000 tags") {
		t.Error(got)
	}
}

func TestTokensExpireAndStayWithTheRegistry(t *testing.T) {
	t.Parallel()
	var (
		backend atomic.Value
		epoch   atomic.Int32
	)
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the host of the blobs got credentials")
		}
		backend.Load().(http.Handler).ServeHTTP(w, r)
	}))
	defer storage.Close()
	ref := proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		backend.Store(next)
		user, password, _ := r.BasicAuth()
		switch token := fmt.Sprint("token", epoch.Load()); {
		case r.URL.Path == "/token" && user+password != "cisecret" && (user != "" || strings.Contains(r.URL.RawQuery, "push")):
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/token":
			fmt.Fprintf(w, `{"token":%q}`, token)
		case r.Header.Get("Authorization") != "Bearer "+token:
			w.Header().Set("WWW-Authenticate", `Bearer realm="http://`+r.Host+`/token",service="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/blobs/"):
			http.Redirect(w, r, storage.URL+r.URL.Path, http.StatusTemporaryRedirect)
		default:
			next.ServeHTTP(w, r)
		}
	})
	as := func(password string) *registry.Client {
		host := must(url.Parse(ref.String())).Host
		return &registry.Client{Access: registry.Access{DockerConfig: fmt.Appendf(nil, `{"auths":{%q:{"username":"ci","password":%q}}}`, host, password)}}
	}
	_, err := as("wrong").Publish(t.Context(), ref, draft(t, "v1.0.0"), registry.PublishOptions{})
	wantError(t, err, "401", "crdpm login")
	must(as("secret").Publish(t.Context(), ref, draft(t, "v1.0.0"), registry.PublishOptions{}))

	for _, client := range []*registry.Client{as("secret"), {}} {
		r := must(client.Release(t.Context(), ref))
		epoch.Add(1)
		must(client.Pull(t.Context(), r, release.Standard))
	}
}

func TestNoBlobIsEmpty(t *testing.T) {
	t.Parallel()
	ref := proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut && r.ContentLength == 0 {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
	if _, err := publish(t, ref, draft(t, "v1.0.0")); err != nil {
		t.Error(err)
	}
}

func TestARefusedMediaTypeIsNamed(t *testing.T) {
	t.Parallel()
	ref := proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/manifests/") {
			http.Error(w, `{"errors":[{"code":"MANIFEST_INVALID","message":"manifest invalid"}]}`, http.StatusUnsupportedMediaType)
			return
		}
		next.ServeHTTP(w, r)
	})
	_, err := publish(t, ref, draft(t, "v1.0.0"))
	wantError(t, err, "allow the config type application/vnd.crdpm.summary.v1+json")
}

func TestFailuresSayWhatToCheck(t *testing.T) {
	t.Parallel()
	for status, advice := range map[int]string{401: "crdpm login", 403: "may use that repository", 404: "check the repository's name"} {
		ref := proxy(t, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(status) })
		_, err := new(registry.Client).Releases(t.Context(), ref)
		wantError(t, err, ref.String(), advice)
	}

	ref := proxy(t, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusOK) })
	_, err := (&registry.Client{Access: registry.Access{DockerConfig: []byte(`{"auths":{"a":{"auth":"aHVudGVyMg=="}}}`)}}).Releases(t.Context(), ref)
	wantError(t, err, "not in the form")
	if strings.Contains(err.Error(), "hunter2") {
		t.Errorf("the password is told: %v", err)
	}
}

func TestOtherArtifactsAreNamed(t *testing.T) {
	t.Parallel()
	const image, index = "application/vnd.oci.image.manifest.v1+json", "application/vnd.oci.image.index.v1+json"
	for _, c := range []struct{ mediaType, manifest, want string }{
		{image, `{"config":{"mediaType":"application/vnd.cncf.helm.config.v1+json"}}`, "a Helm chart"},
		{image, `{"config":{"mediaType":"application/vnd.oci.image.config.v1+json"}}`, "a container image"},
		{index, `{"manifests":[{}]}`, "a container image"},
		{image, `{"artifactType":"text/wasm"}`, `"text/wasm"`},
		{index, `{"annotations":{"dev.crdpm.format":"2"}}`, "upgrade crdpm"},
	} {
		ref := proxy(t, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			body := c.manifest
			if strings.HasSuffix(r.URL.Path, "/tags/list") {
				body = `{"tags":["v1.0.0","latest","sha256-1234.sig"]}`
			}
			w.Header().Set("Content-Type", c.mediaType)
			http.ServeContent(w, r, "", time.Time{}, bytes.NewReader([]byte(body)))
		})
		for _, ref := range []registry.Reference{ref, reference(ref.String() + ":v1.0.0")} {
			_, err := new(registry.Client).Releases(t.Context(), ref)
			wantError(t, err, "v1.0.0", c.want)
		}
	}
}

// The slower publisher has found the version free, and has pushed its blobs, when the other finishes.
func TestTheLoserOfARaceIsTold(t *testing.T) {
	t.Parallel()
	var (
		ref      registry.Reference
		overtake atomic.Bool
	)
	ref = proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut && overtake.CompareAndSwap(false, true) {
			must(publish(t, ref, draft(t, "v1.0.0", "first")))
		}
		next.ServeHTTP(w, r)
	})
	_, err := publish(t, ref, draft(t, "v1.0.0", "second"))
	wantError(t, err, "published meanwhile with other content")
	if p := must(publish(t, ref, draft(t, "v1.0.0", "first"))); !p.Existed {
		t.Error("the winner's release was written over")
	}
}
