package cluster_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"
	"time"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// BenchmarkSolveFarAway solves on 200 releases in two channels, from a registry
// that is 50 ms away. Each has 5 CRDs of 200 fields, and one of them changes every time.
func BenchmarkSolveFarAway(b *testing.B) {
	host := testenv.Registry(b)
	w := &world{TB: b, export: "widgets", group: "example.com", source: must(registry.ParseReference("oci://" + host + "/widgets"))}
	fields := make([]string, 400)
	for i := range fields {
		fields[i] = fmt.Sprint("field", i)
	}
	publisher := new(registry.Client)
	for i := range 200 {
		crds := []*testcrd.CRD{w.simple("Widget", fields[i:i+200]...)}
		for _, kind := range []string{"Gadget", "Gizmo", "Sprocket", "Wedge"} {
			crds = append(crds, w.simple(kind, fields[:200]...))
		}
		content := testcrd.Bundle(b, crds...)
		must(publisher.Publish(b.Context(), w.source, &registry.Draft{Export: w.export, Version: release.NewVersion(0, uint64(i), 0),
			Channels: map[release.Channel]*bundle.Bundle{release.Standard: content, release.Experimental: content}}, registry.PublishOptions{}))
	}

	next := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host})
	next.Transport = &http.Transport{MaxIdleConnsPerHost: 100}
	far := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		time.Sleep(50 * time.Millisecond)
		next.ServeHTTP(reply, r)
	}))
	defer far.Close()
	w.source = must(registry.ParseReference("oci://" + far.Listener.Addr().String() + "/widgets"))
	objects := w.objects("", "resources: [{kind: Widget, fields: [.spec.field300]}]")
	solve := func(cache string) {
		answer := must(cluster.Solve(b.Context(), &registry.Client{CacheDir: cache}, objects, cluster.Assumptions{}))
		want(w, "selected", answer.Selected[0].Version, "v0.101.0")
	}

	b.Run("cold", func(b *testing.B) {
		for b.Loop() {
			solve(b.TempDir())
		}
	})
	b.Run("warm", func(b *testing.B) {
		cache := b.TempDir()
		for solve(cache); b.Loop(); {
			solve(cache)
		}
	})
}
