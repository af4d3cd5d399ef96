package registry_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testsign"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

func newFolder(t *testing.T) registry.Reference {
	return reference("oci-layout:" + filepath.Join(t.TempDir(), "widgets"))
}

// mirror returns, for each release, whether it was copied and how many signatures were.
func mirror(t *testing.T, from, to registry.Reference, constraint string) (string, error) {
	mirrored, err := new(registry.Client).Mirror(t.Context(), from, to, registry.MirrorOptions{Versions: must(release.ParseConstraint(constraint))})
	var all []string
	for _, m := range mirrored {
		all = append(all, fmt.Sprintf("%s:%s+%d", m.Version, map[bool]string{false: "new", true: "old"}[m.Existed], m.NewSignatures))
	}
	return strings.Join(all, " "), err
}

func wantMirrored(t *testing.T, from, to registry.Reference, constraint, want string) {
	t.Helper()
	if got, err := mirror(t, from, to, constraint); got != want || err != nil {
		t.Fatalf("from %s to %s: got %q, %v; want %q", from, to, got, err, want)
	}
}

// wantCopy checks that each release of a mirror is whole, and is the source's.
func wantCopy(t *testing.T, source, mirror registry.Reference) {
	t.Helper()
	client := new(registry.Client)
	for _, r := range must(client.Releases(t.Context(), mirror)) {
		if original := must(client.Release(t.Context(), source.At(r.Version))); original.Digest != r.Digest {
			t.Errorf("%s is %s, and was %s", r.Reference(), r.Digest, original.Digest)
		}
		for _, channel := range r.Channels {
			must(client.Pull(t.Context(), r, channel.Channel))
		}
	}
}

func TestMirrorThereAndBack(t *testing.T) {
	eachKindOfReferrers(t, func(t *testing.T, there registry.Reference) {
		source, back := newFolder(t), newFolder(t)
		key := publishSigned(t, source)
		for _, hop := range [][2]registry.Reference{{source, there}, {there, back}} {
			wantMirrored(t, hop[0], hop[1], "", "v1.0.0:new+1 v1.1.0:new+1 v1.2.0:new+0")
			wantMirrored(t, hop[0], hop[1], "", "v1.0.0:old+0 v1.1.0:old+0 v1.2.0:old+0")
			wantCopy(t, source, hop[1])
			wantVerified(t, new(registry.Client), hop[1], "v1.0.0 v1.1.0", key)
		}

		// Signatures that come later are added to those that the mirror's owner made.
		later, local := testsign.NewKey(t), testsign.NewKey(t)
		for _, format := range []testsign.Format{testsign.Bundle, testsign.Tag} {
			version := map[testsign.Format]string{testsign.Bundle: "v1.0.0", testsign.Tag: "v1.2.0"}[format]
			later.Sign(source, version, format)
			local.Sign(there, version, format)
		}
		wantMirrored(t, source, there, "", "v1.0.0:old+1 v1.1.0:old+0 v1.2.0:old+1")
		wantMirrored(t, source, there, "", "v1.0.0:old+0 v1.1.0:old+0 v1.2.0:old+0")
		wantMirrored(t, there, back, "", "v1.0.0:old+2 v1.1.0:old+0 v1.2.0:old+2")
		for _, ref := range []registry.Reference{there, back} {
			wantVerified(t, new(registry.Client), ref, "v1.0.0 v1.1.0", key)
			wantVerified(t, new(registry.Client), ref, "v1.0.0 v1.2.0", later)
			wantVerified(t, new(registry.Client), ref, "v1.0.0 v1.2.0", local)
		}
	})
}

func TestMirrorSomeReleases(t *testing.T) {
	source := newFolder(t)
	for _, version := range []string{"v1.0.0", "v1.1.0+build", "v1.2.0-rc.1"} {
		must(publish(t, source, draft(t, version)))
	}
	first := must(new(registry.Client).Releases(t.Context(), source))[0]
	wantMirrored(t, source, newFolder(t), "", "v1.0.0:new+0 v1.1.0+build:new+0 v1.2.0-rc.1:new+0")
	wantMirrored(t, source, newFolder(t), ">=1.1", "v1.1.0+build:new+0")
	wantMirrored(t, source, newFolder(t), ">=1.2.0-0", "v1.2.0-rc.1:new+0")
	wantMirrored(t, first.Reference(), newFolder(t), "", "v1.0.0:new+0")
	wantMirrored(t, reference(source.String()+"@"+first.Digest), newFolder(t), "", "v1.0.0:new+0")
	wantMirrored(t, source, source, "1.0", "v1.0.0:old+0")
}

func TestMirrorRefusesBeforeItWrites(t *testing.T) {
	source, clashing, occupied := newFolder(t), newFolder(t), newFolder(t)
	publishSigned(t, source)
	must(publish(t, clashing, draft(t, "v1.1.0", "colour")))
	gadgets := draft(t, "v3.0.0")
	gadgets.Export = "gadgets"
	must(publish(t, occupied, gadgets))

	if _, err := mirror(t, source, clashing, ""); !errors.Is(err, registry.ErrImmutable) || versions(t, clashing) != "v1.1.0" {
		t.Errorf("over other content: %v, and it has %s", err, versions(t, clashing))
	}
	wantMirrored(t, source, clashing, "!=v1.1.0", "v1.0.0:new+1 v1.2.0:new+0")
	if _, err := mirror(t, source, occupied, ""); !strings.Contains(fmt.Sprint(err), "holds the export gadgets") || versions(t, occupied) != "v3.0.0" {
		t.Errorf("into another export: %v, and it has %s", err, versions(t, occupied))
	}
}

func TestMirrorResumesAfterAnyRequest(t *testing.T) {
	source := newFolder(t)
	must(publish(t, source, draft(t, "v1.0.0", "size")))
	bundled, tagged := testsign.NewKey(t), testsign.NewKey(t)
	bundled.Sign(source, "v1.0.0", testsign.Bundle)
	tagged.Sign(source, "v1.0.0", testsign.Tag)

	for n, undisturbed := 1, false; !undisturbed; n++ {
		var tap wiretap
		to := proxy(t, tap.handle)
		tap.reset(n)
		_, err := mirror(t, source, to, "")
		requests := tap.reset(0)
		if undisturbed = len(requests) < n; undisturbed != (err == nil) {
			t.Fatalf("with request %d of %q refused: %v", n, requests, err)
		}
		if versions(t, to) != "v1.0.0" {
			must(mirror(t, source, to, ""))
			requests = append(requests, tap.reset(0)...)
		}
		wantCopy(t, source, to)
		wantVerified(t, new(registry.Client), to, "v1.0.0", bundled)
		wantVerified(t, new(registry.Client), to, "v1.0.0", tagged)
		for _, tag := range []string{"standard-v1.0.0", "experimental-v1.0.0"} {
			if !slices.Contains(requests, http.MethodPut+" /v2/apis/widgets/manifests/"+tag) {
				t.Errorf("%s was not written", tag)
			}
		}

		tap.reset(0)
		wantMirrored(t, source, to, "", "v1.0.0:old+0")
		if requests := tap.reset(0); slices.ContainsFunc(requests, containing("PUT")) {
			t.Errorf("with nothing to do, it asks for %q", requests)
		}
	}
}

func TestMirrorRepeatsAThrottledUpload(t *testing.T) {
	source := newFolder(t)
	must(publish(t, source, draft(t, "v1.0.0", "size")))
	var throttled sync.Map
	to := proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if _, again := throttled.LoadOrStore(r.Method+r.URL.String(), true); r.Method == http.MethodPut && !again {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		next.ServeHTTP(w, r)
	})
	must(mirror(t, source, to, ""))
	wantCopy(t, source, to)
}

func TestOthersCanReadAFolder(t *testing.T) {
	dir := t.TempDir()
	must(publish(t, reference("oci-layout:"+dir), draft(t, "v1.0.0", "size")))
	for _, name := range []string{"index.json", "oci-layout"} {
		if mode := must(os.Stat(filepath.Join(dir, name))).Mode(); runtime.GOOS != "windows" && mode != 0o644 {
			t.Errorf("%s has the mode %s", name, mode)
		}
	}
}

func TestMirrorUploadsASharedBlobOnce(t *testing.T) {
	t.Parallel()
	from := newFolder(t)
	publishSigned(t, from)
	var uploaded sync.Map
	to := proxy(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodHead && strings.Contains(r.URL.Path, "/blobs/") {
			w.WriteHeader(http.StatusNotFound) // So it is while the first upload is under way.
			return
		}
		if _, again := uploaded.LoadOrStore(r.URL.Query().Get("digest"), true); again && r.URL.Query().Has("digest") {
			t.Error("a second upload:", r.URL)
		}
		next.ServeHTTP(w, r)
	})
	must(mirror(t, from, to, "*"))
}
