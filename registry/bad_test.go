package registry_test

import (
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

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
