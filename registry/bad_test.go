package registry_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// diverting returns a repository in which, once divert is set, one tag leads into the repository "-other".
func diverting(t *testing.T, tag string, divert *atomic.Bool) registry.Reference {
	return proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if divert.Load() && strings.HasSuffix(r.URL.Path, "/manifests/"+tag) {
			r.URL.Path = strings.Replace(r.URL.Path, "/widgets/", "/widgets-other/", 1)
		}
		next.ServeHTTP(w, r)
	})
}

func TestATagThatIsGoneIsNotOverlookedOffline(t *testing.T) {
	t.Parallel()
	var gone atomic.Bool
	ref, dir := diverting(t, "v1.1.0", &gone), t.TempDir()
	must(publish(t, ref, draft(t, "v1.0.0")))
	must(publish(t, ref, draft(t, "v1.1.0")))
	gone.Store(true)
	for _, offline := range []bool{false, true} {
		client := &registry.Client{CacheDir: dir, Offline: offline}
		if releases := must(client.Releases(t.Context(), ref)); len(releases) != 1 {
			t.Errorf("there are %d releases", len(releases))
		}
		_, err := client.Release(t.Context(), ref)
		wantError(t, err, "v1.1.0", "newer than v1.0.0")
	}
}

func TestAMovedTagSparesTheOthers(t *testing.T) {
	t.Parallel()
	var moved atomic.Bool
	ref, dir := diverting(t, "v1.0.0", &moved), t.TempDir()
	client := func() *registry.Client { return &registry.Client{CacheDir: dir} }
	other := draft(t, "v1.0.0", "backdoor")
	must(publish(t, reference(ref.String()+"-other"), other))
	must(publish(t, ref, draft(t, "v1.0.0")))
	must(publish(t, ref, draft(t, "v1.1.0")))
	must(client().Releases(t.Context(), ref))
	must(0, client().PruneCache())

	moved.Store(true)
	if newest := must(client().Release(t.Context(), ref)); newest.Version.String() != "v1.1.0" {
		t.Errorf("the newest is %s", newest.Version)
	}
	if _, err := client().Release(t.Context(), reference(ref.String()+":v1.0.0")); !errors.Is(err, registry.ErrMoved) {
		t.Errorf("the moved tag gives: %v", err)
	}
}

func TestARepeatedConversionNeedsAllEarlierReleases(t *testing.T) {
	t.Parallel()
	v := func(minor uint64) release.Version { return release.NewVersion(1, minor, 0) }
	rescale := release.Terms{Conversions: []release.Conversion{{CRD: "widgets.example.com", From: "v1", To: "v1"}}}
	l := registry.Listing{
		Releases: []*registry.Release{{Channels: []registry.Channel{{Candidate: release.Candidate{ID: release.ID{Version: v(4)}, Terms: rescale}}}}},
		Bad:      []*registry.BadTag{{Version: v(1)}},
	}
	for _, c := range []struct {
		from, to uint64
		needed   bool
	}{{0, 2, true}, {1, 3, false}, {2, 3, false}, {2, 4, true}, {4, 5, false}} {
		if err := l.CheckHistory(v(c.from), v(c.to)); (err != nil) != c.needed {
			t.Errorf("from %s to %s: %v", v(c.from), v(c.to), err != nil)
		}
	}
}

func TestAMovedTagIsCaughtWhicheverFileIsLost(t *testing.T) {
	t.Parallel()
	var moved atomic.Bool
	ref := diverting(t, "v1.0.0", &moved)
	must(publish(t, ref, draft(t, "v1.0.0")))
	must(publish(t, reference(ref.String()+"-other"), draft(t, "v1.0.0", "backdoor")))
	for _, files := range [][]string{{"cache-v1.db", "tags-v1.db"}, {"tags-v1.db", "cache-v1.db"}} {
		dir := t.TempDir()
		moved.Store(false)
		must((&registry.Client{CacheDir: dir}).Releases(t.Context(), ref))
		moved.Store(true)
		// The run in between has to make up for the first loss.
		for _, lost := range files {
			must(0, os.WriteFile(filepath.Join(dir, lost), make([]byte, 1<<15), 0o600))
			if _, err := (&registry.Client{CacheDir: dir}).Release(t.Context(), ref); !errors.Is(err, registry.ErrMoved) {
				t.Errorf("having lost %s of %s: %v", lost, files, err)
			}
		}
	}
}

// The file is as the first release that had one wrote it, and is never changed.
func TestStoredTagsOpen(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(0, os.CopyFS(dir, os.DirFS("testdata/tags-v1")))
	client := &registry.Client{CacheDir: dir, Offline: true}
	_, err := client.Release(t.Context(), reference("oci://localhost:1/widgets:v1.0.0"))
	wantError(t, err, "not in the cache")
	if got := must(client.CacheUsage()).Repositories; len(got) != 1 || got[0].Tags != 1 {
		t.Errorf("the cache holds %+v", got)
	}
}

func TestKeepTriesAgainOnceTheCacheWorks(t *testing.T) {
	t.Parallel()
	ref, obstacle := diverting(t, "", new(atomic.Bool)), filepath.Join(t.TempDir(), "cache")
	must(publish(t, ref, draft(t, "v1.0.0")))
	must(0, os.WriteFile(obstacle, nil, 0o600))
	client := &registry.Client{CacheDir: obstacle}
	r := must(client.Release(t.Context(), ref))
	wantError(t, client.Keep(t.Context(), r, release.Standard), obstacle)

	must(0, os.Remove(obstacle))
	must(0, client.Keep(t.Context(), r, release.Standard))
	if _, err := client.With(registry.Access{}, true).Pull(t.Context(), r, release.Standard); err != nil {
		t.Error(err)
	}
}
