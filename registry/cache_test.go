package registry_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

func TestAWarmRunOnlyListsAndConfirms(t *testing.T) {
	t.Parallel()
	var (
		mu       sync.Mutex
		requests []string
	)
	ref := proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		mu.Lock()
		requests = append(requests, r.Method+" "+path.Base(r.URL.Path))
		mu.Unlock()
		next.ServeHTTP(w, r)
	})
	for _, version := range []string{"v1.0.0", "v1.1.0"} {
		d := draft(t, version, "size")
		d.Terms = map[release.Channel]release.Terms{release.Standard: {Kubernetes: must(release.ParseConstraint(">=1.30"))}}
		must(publish(t, ref, d))
	}
	dir := t.TempDir()
	run := func(client *registry.Client) (*registry.Release, []string) {
		requests = nil
		r := must(client.Release(t.Context(), ref))
		must(client.Pull(t.Context(), r, release.Standard))
		return r, requests
	}
	cold, _ := run(&registry.Client{CacheDir: dir})
	warm, asked := run(&registry.Client{CacheDir: dir})
	if !slices.Equal(asked, []string{"GET list", "HEAD v1.1.0"}) || !reflect.DeepEqual(warm, cold) {
		t.Errorf("a warm run asks %q, and finds\n%+v\nwhere a cold one finds\n%+v", asked, warm, cold)
	}

	offline := &registry.Client{CacheDir: dir, Offline: true}
	r, asked := run(offline)
	if len(asked) > 0 || r.Digest != cold.Digest {
		t.Errorf("an offline run asks %q, and finds %s", asked, r.Version)
	}
	_, err := offline.Pull(t.Context(), r, release.Experimental)
	wantError(t, err, "v1.1.0", "experimental layer", "not in the cache")
	_, err = offline.Releases(t.Context(), reference(ref.String()+"-other"))
	wantError(t, err, "not in the cache")

	usage := must(offline.CacheUsage())
	if got := usage.Repositories[0]; fmt.Sprint(got.Reference == ref.String(), got.Tags, got.Releases, got.Layers) != "true 2 2 1" {
		t.Errorf("the cache holds %+v", got)
	}

	must(0, os.WriteFile(usage.Path, []byte(strings.Repeat("rubbish", 9999)), 0))
	var warning string
	if r, _ := run(&registry.Client{CacheDir: dir, Warn: func(message string) { warning = message }}); r.Digest != cold.Digest || !strings.Contains(warning, "rebuilt") {
		t.Errorf("with a damaged cache a run finds %s, and warns %q", r.Version, warning)
	}
	run(&registry.Client{CacheDir: dir, Offline: true})
}

func TestAMovedTagIsCaught(t *testing.T) {
	t.Parallel()
	var moved atomic.Bool
	ref := proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if moved.Load() {
			r.URL.Path = strings.Replace(r.URL.Path, "/widgets/", "/widgets-other/", 1)
		}
		next.ServeHTTP(w, r)
	})
	must(publish(t, ref, draft(t, "v1.0.0", "size")))
	must(publish(t, reference(ref.String()+"-other"), draft(t, "v1.0.0", "backdoor")))
	dir := t.TempDir()
	client := func() *registry.Client { return &registry.Client{CacheDir: dir} }
	must(client().Releases(t.Context(), ref))

	moved.Store(true)
	for _, state := range []string{"warm", "pruned"} {
		for _, ref := range []registry.Reference{ref, reference(ref.String() + ":v1.0.0")} {
			if _, err := client().Release(t.Context(), ref); !errors.Is(err, registry.ErrMoved) {
				t.Errorf("with a %s cache, %s gives: %v", state, ref, err)
			}
		}
		must(0, client().PruneCache())
	}
	must(0, client().Forget(ref.String()))
	must(client().Release(t.Context(), ref))
}
