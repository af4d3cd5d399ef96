package registry_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func reference(text string) registry.Reference { return must(registry.ParseReference(text)) }

// draft returns a release of widgets, whose experimental channel has one more field.
func draft(t *testing.T, version string, fields ...string) *registry.Draft {
	widgets := func(fields ...string) *bundle.Bundle {
		return testcrd.Bundle(t, testcrd.New("example.com", "Widget", testcrd.Version("v1", fields...)))
	}
	return &registry.Draft{Export: "widgets", Version: must(release.ParseVersion(version)), Channels: map[release.Channel]*bundle.Bundle{
		release.Standard:     widgets(fields...),
		release.Experimental: widgets(append(fields, "novelty")...),
	}}
}

func publish(t *testing.T, ref registry.Reference, d *registry.Draft) (*registry.Publication, error) {
	return new(registry.Client).Publish(t.Context(), ref, d, registry.PublishOptions{AllowBreaking: true})
}

func versions(t *testing.T, ref registry.Reference) string {
	t.Helper()
	releases, err := new(registry.Client).Releases(t.Context(), ref)
	if err != nil {
		return err.Error()
	}
	var all []string
	for _, r := range releases {
		all = append(all, r.Version.String())
	}
	return strings.Join(all, " ")
}

// proxy puts a handler, which may pass a request on, before a new registry.
func proxy(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, next http.Handler)) registry.Reference {
	next := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: testenv.Registry(t)})
	next.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, next) }))
	t.Cleanup(server.Close)
	return reference("oci://" + server.Listener.Addr().String() + "/apis/widgets")
}

func eachStore(t *testing.T, test func(t *testing.T, ref registry.Reference)) {
	t.Run("folder", func(t *testing.T) { test(t, reference("oci-layout:"+filepath.Join(t.TempDir(), "widgets"))) })
	t.Run("in-process", func(t *testing.T) { test(t, reference("oci://"+testenv.Registry(t)+"/apis/widgets")) })
	t.Run("distribution", func(t *testing.T) { test(t, reference("oci://"+testenv.Distribution(t)+"/apis/widgets")) })
}

func TestWhatIsPublishedIsPulled(t *testing.T) {
	digests := map[string]bool{}
	eachStore(t, func(t *testing.T, ref registry.Reference) {
		if got := versions(t, ref); !strings.Contains(got, "no release is published there") {
			t.Errorf("before the first release: %s", got)
		}
		for _, version := range []string{"v1.10.0", "v2.0.0-rc.1", "v1.2.0+build"} {
			must(publish(t, ref, draft(t, version, "size")))
		}
		if got := versions(t, ref); got != "v1.2.0+build v1.10.0 v2.0.0-rc.1" {
			t.Errorf("versions: %s", got)
		}

		client := new(registry.Client)
		newest := must(client.Release(t.Context(), ref))
		byDigest := must(client.Release(t.Context(), reference(ref.String()+"@"+newest.Digest)))
		if newest.Version.String() != "v1.10.0" || byDigest.Version != newest.Version {
			t.Errorf("the newest is %s, and by its digest %s", newest.Version, byDigest.Version)
		}
		digests[newest.Digest] = true
		for channel, b := range draft(t, "v1.10.0", "size").Channels {
			if pulled := must(client.Pull(t.Context(), newest, channel)); !reflect.DeepEqual(must(pulled.Files()), must(b.Files())) {
				t.Errorf("the %s channel came back changed", channel)
			}
		}
	})
	if len(digests) != 1 {
		t.Errorf("one input gave the digests %v", digests)
	}
}

func TestAVersionNeverChanges(t *testing.T) {
	eachStore(t, func(t *testing.T, ref registry.Reference) {
		first := must(publish(t, ref, draft(t, "v1.0.0", "size")))
		if again := must(publish(t, ref, draft(t, "v1.0.0", "size"))); first.Existed || !again.Existed || again.Digest != first.Digest {
			t.Errorf("publishing twice gave %+v and %+v", first, again)
		}
		oneChannel := draft(t, "v1.0.0", "size")
		delete(oneChannel.Channels, release.Experimental)
		for _, other := range []*registry.Draft{draft(t, "v1.0.0", "size", "colour"), oneChannel} {
			if _, err := publish(t, ref, other); !errors.Is(err, registry.ErrImmutable) {
				t.Errorf("other content: %v", err)
			}
		}
		if now := must(new(registry.Client).Release(t.Context(), ref)); now.Digest != first.Digest {
			t.Error("the tag moved")
		}

		other := draft(t, "v1.1.0", "size")
		other.Export = "gadgets"
		if _, err := publish(t, ref, other); err == nil || !strings.Contains(err.Error(), "holds the export widgets") {
			t.Errorf("another export: %v", err)
		}
	})
}

func TestAReleaseAppearsWholeOrNotAtAll(t *testing.T) {
	for failAt := int64(1); ; failAt++ {
		var requests, limit atomic.Int64
		limit.Store(failAt)
		ref := proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if requests.Add(1) >= limit.Load() {
				http.Error(w, "cut off", http.StatusBadRequest)
				return
			}
			next.ServeHTTP(w, r)
		})
		if _, err := publish(t, ref, draft(t, "v1.0.0", "size")); err == nil {
			if failAt < 15 {
				t.Fatalf("publishing took only %d requests", failAt-1)
			}
			return
		}
		limit.Store(1000)
		// Only the requests that read it back come after the one that makes it appear.
		if r, err := new(registry.Client).Release(t.Context(), ref); err == nil {
			must(new(registry.Client).Pull(t.Context(), r, release.Standard))
			must(new(registry.Client).Pull(t.Context(), r, release.Experimental))
		} else if !errors.Is(err, registry.ErrNoReleases) {
			t.Fatalf("after failing at request %d: %v", failAt, err)
		}
		if _, err := publish(t, ref, draft(t, "v1.0.0", "size")); err != nil || versions(t, ref) != "v1.0.0" {
			t.Fatalf("publishing again after request %d: %v", failAt, err)
		}
	}
}

func TestPublishersShareAFolder(t *testing.T) {
	ref := reference("oci-layout:" + t.TempDir())
	var (
		group sync.WaitGroup
		wins  atomic.Int32
	)
	for i := range 6 {
		own := draft(t, fmt.Sprintf("v%d.0.0", i+1), "size")
		rival := draft(t, "v0.1.0", fmt.Sprint("field", i))
		group.Go(func() {
			if _, err := publish(t, ref, own); err != nil {
				t.Error(err)
			}
			if _, err := publish(t, ref, rival); err == nil {
				wins.Add(1)
			}
		})
	}
	group.Wait()
	if got := versions(t, ref); got != "v0.1.0 v1.0.0 v2.0.0 v3.0.0 v4.0.0 v5.0.0 v6.0.0" || wins.Load() != 1 {
		t.Errorf("%d publishers won v0.1.0, and the folder has %s", wins.Load(), got)
	}
}

func TestListingReadsNoLayerAndEachSummaryOnce(t *testing.T) {
	var blobs, layers atomic.Int32
	ref := proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodGet || !strings.Contains(r.URL.Path, "/blobs/") {
			next.ServeHTTP(w, r)
			return
		}
		reply := httptest.NewRecorder()
		next.ServeHTTP(reply, r)
		blobs.Add(1)
		if strings.HasPrefix(reply.Body.String(), "\x1f\x8b") {
			layers.Add(1)
		}
		w.Header().Set("Content-Length", fmt.Sprint(reply.Body.Len()))
		must(reply.Body.WriteTo(w))
	})
	must(publish(t, ref, draft(t, "v1.0.0", "size")))
	must(publish(t, ref, draft(t, "v1.1.0", "size")))

	blobs.Store(0)
	client := new(registry.Client)
	must(client.Releases(t.Context(), ref))
	releases := must(client.Releases(t.Context(), ref))
	must(client.Pull(t.Context(), releases[0], release.Standard))
	if blobs.Load() != 5 || layers.Load() != 1 {
		t.Errorf("read %d blobs, %d of them layers; want four summaries and one layer", blobs.Load(), layers.Load())
	}
}

func TestDamageIsNoticed(t *testing.T) {
	dir := t.TempDir()
	ref := reference("oci-layout:" + dir)
	d := draft(t, "v1.0.0", "size")
	delete(d.Channels, release.Experimental)
	must(publish(t, ref, d))
	blobs := must(filepath.Glob(filepath.Join(dir, "blobs", "sha256", "*")))
	if len(blobs) != 4 {
		t.Fatalf("the folder holds %d blobs", len(blobs))
	}
	for _, blob := range blobs {
		whole := must(os.ReadFile(blob))
		damaged := slices.Clone(whole)
		damaged[len(damaged)/2] ^= 1
		must(0, errors.Join(os.Chmod(blob, 0o600), os.WriteFile(blob, damaged, 0)))
		client := new(registry.Client)
		r, err := client.Release(t.Context(), ref)
		if err == nil {
			_, err = client.Pull(t.Context(), r, release.Standard)
		}
		if err == nil || !strings.Contains(err.Error(), "mismatched digest") {
			t.Errorf("with %s damaged: %v", filepath.Base(blob), err)
		}
		must(0, os.WriteFile(blob, whole, 0))
	}
}

func TestOrasReadsAChannelAndSharesTheRepository(t *testing.T) {
	oras := testenv.Program(t, "oras")
	host, dir := testenv.Distribution(t), t.TempDir()
	ref := reference("oci://" + host + "/widgets")
	d := draft(t, "v1.0.0", "size")
	must(publish(t, ref, d))
	want := must(d.Channels[release.Standard].Files())[0]
	for _, args := range [][]string{
		{"pull", "--plain-http", host + "/widgets:standard-v1.0.0"},
		{"push", "--plain-http", host + "/widgets:v9.0.0,latest,1.2", want.Name},
	} {
		cmd := exec.CommandContext(t.Context(), oras, args...)
		cmd.Dir = dir
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("oras %s: %v\n%s", args[0], err, out)
		}
	}
	if got := must(os.ReadFile(filepath.Join(dir, want.Name))); string(got) != string(want.Data) {
		t.Errorf("oras pulled:\n%s", got)
	}
	if got := versions(t, ref); got != "v1.0.0" {
		t.Errorf("among other people's tags, the versions are %s", got)
	}
}
