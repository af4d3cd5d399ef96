package cluster_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/crdpm/crdpm/internal/engine/clients"
	"github.com/crdpm/crdpm/internal/engine/kube"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/engine/planner"
	"github.com/crdpm/crdpm/internal/engine/rollout"
	"github.com/crdpm/crdpm/internal/source"
	"github.com/crdpm/crdpm/internal/source/oci"
	"github.com/crdpm/crdpm/internal/store/backup"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

func TestFetching(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"a pin is fetched alone":                       pinIsFetchedAlone,
		"a tag with no release is fetched once":        vacantTagIsFetchedOnce,
		"an earlier release keeps a version served":    earlierReleaseKeepsAVersionServed,
		"an unread release sets the floor":             unreadReleaseSetsTheFloor,
		"a built release may change all but its specs": builtReleaseMayChangeItsDigest,
	})
}

// inRegistry moves the source to a registry, and returns a function that tells how many manifests were fetched since its last call.
func (w *world) inRegistry() (fetched func() int32) {
	var count atomic.Int32
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: testenv.Registry(w)})
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/manifests/") {
			count.Add(1)
		}
		proxy.ServeHTTP(out, r)
	}))
	w.Cleanup(server.Close)
	w.source = must(registry.ParseReference("oci://" + server.Listener.Addr().String() + "/" + w.export))
	return func() int32 { return count.Swap(0) }
}

// caching returns an engine as the controller has it.
func (w *world) caching(dir string) *cluster.Engine {
	return must(cluster.New(w.server.Config, cluster.Options{Registry: &registry.Client{CacheDir: dir}, KeepsReleases: true, Drain: &w.drain, BackupDir: w.backups}))
}

func pinIsFetchedAlone(w *world) {
	fetched, fields := w.inRegistry(), []string{}
	for minor := range 20 {
		fields = append(fields, fmt.Sprint("field", minor))
		w.publishChannels(fmt.Sprintf("v1.%d.0", minor), map[release.Channel]*bundle.Bundle{
			release.Standard:     testcrd.Bundle(w, w.simple("Widget", fields...)),
			release.Experimental: testcrd.Bundle(w, w.simple("Widget", append(fields, "trial")...)),
		})
	}
	fetched()
	cache := w.TempDir()
	for _, run := range []struct{ what, cache, version, fetched string }{
		{"an install", cache, "v1.10.0", "3"},
		{"an unchanged run", cache, "v1.10.0", "0"},
		{"an unchanged run with no cache", w.TempDir(), "v1.10.0", "3"},
		{"an upgrade by two", cache, "v1.12.0", "6"},
	} {
		must(w.caching(run.cache).Sync(w.Context(), w.objects("version: "+run.version), func(*cluster.Plan) {}))
		want(w, "manifests for "+run.what, fetched(), run.fetched)
		w.wantAt(run.version, "Widget")
	}

	p := must(w.caching(cache).Plan(w.Context(), w.objects("version: v1.12.0", "resources: [{kind: Widget, fields: [.spec.field17]}]")))
	w.wantText(fmt.Sprint(p.Unsatisfied), "v1.17.0")
}

func vacantTagIsFetchedOnce(w *world) {
	fetched := w.inRegistry()
	w.publish("v1.0.0", w.simple("Widget", "size"))
	manifests := strings.Replace(strings.Replace(w.source.String(), "oci:", "http:", 1), "/"+w.export, "/v2/"+w.export+"/manifests/", 1)
	index := must(http.Get(manifests + "v1.0.0"))
	defer index.Body.Close()
	stray := must(http.NewRequestWithContext(w.Context(), http.MethodPut, manifests+"v2.0.0", index.Body))
	stray.Header.Set("Content-Type", index.Header.Get("Content-Type"))
	must(http.DefaultClient.Do(stray)).Body.Close()
	fetched()

	cache, objects := w.TempDir(), w.objects("upgradePolicy: Latest")
	for _, manifests := range []string{"3", "0"} {
		must(w.caching(cache).Plan(w.Context(), objects))
		want(w, "manifests", fetched(), manifests)
	}
	offline := must(cluster.Solve(w.Context(), &registry.Client{CacheDir: cache, Offline: true}, objects, cluster.Assumptions{}))
	want(w, "the selection offline", offline.Selected[0].Version, "v1.0.0")
}

func earlierReleaseKeepsAVersionServed(w *world) {
	w.inRegistry()
	w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1alpha1", "size")))
	w.terms.Conversions = []release.Conversion{{CRD: w.name("Widget"), From: "v1alpha1", To: "v1", ServeOld: true}}
	w.publish("v2.0.0", w.simple("Widget", "size"))
	w.terms.Conversions = nil
	w.publish("v2.1.0", w.simple("Widget", "size", "color"))
	w.wantText(fmt.Sprint(w.apply("version: v2.1.0").Findings), "keeps an old version served")

	published := w.source
	w.inRegistry()
	for _, from := range []registry.Reference{published, w.source} {
		must(new(registry.Client).Mirror(w.Context(), from, w.source, registry.MirrorOptions{}))
	}
	w.wantText(fmt.Sprint(w.apply("version: v2.1.0").Findings), "keeps an old version served")
}

func unreadReleaseSetsTheFloor(w *world) {
	w.inRegistry()
	later := w.simple("Widget", "size", "color")
	w.publish("v1.0.0", w.simple("Widget", "size"))
	w.publish("v1.1.0", later)
	engine, objects := w.caching(w.TempDir()), w.objects("version: v1.0.0, guard: false")
	must(engine.Sync(w.Context(), objects, func(*cluster.Plan) {}))
	w.kubectl(testcrd.Manifest(w, later), "apply", "--server-side", "--force-conflicts", "-f-")

	_, err := engine.Repair(w.Context(), objects, func(*cluster.Plan) {})
	w.wantText(fmt.Sprint(err), "somebody may have upgraded")
	w.wantText(fmt.Sprint(must(engine.Plan(w.Context(), objects)).Held), "v1.1.0")
}

// bareSources take each folder for a source whose releases are built.
type bareSources struct{ source.Opener }

func (bareSources) Open(_ context.Context, e *v1alpha1.CrdExtension) (source.Source, error) {
	return &oci.Source{Client: &registry.Client{}, Repository: must(registry.ParseReference(e.Spec.Source)), Export: e.Name, Bare: true}, nil
}

func builtReleaseMayChangeItsDigest(w *world) {
	server := must(kube.New(w.server.Config, nil))
	finder := &clients.Finder{Cluster: server}
	plans := &planner.Planner{Cluster: server, Clients: finder, Sources: bareSources{}}
	runs := &rollout.Rollout{Cluster: server, Clients: finder, Backups: backup.Dir(w.backups)}
	build := func() error {
		objects := w.objects("version: v1.0.0")
		_, err := runs.Sync(w.Context(), objects.Scope(), func(ctx context.Context, lessons plan.Lessons) (*plan.Plan, error) {
			return plans.Plan(ctx, objects, lessons)
		}, func(*plan.Plan) {})
		return err
	}
	republish := func(terms string, crds ...*testcrd.CRD) {
		w.source, w.terms.VersionAnnotation = must(registry.ParseReference("oci-layout:"+w.TempDir())), terms
		w.publish("v1.0.0", crds...)
	}
	widget := w.simple("Widget", "size")
	for _, terms := range []string{"first", "second"} {
		republish(terms, widget)
		want(w, "building by the "+terms+" terms", build(), "<nil>")
	}
	for _, crds := range [][]*testcrd.CRD{{w.simple("Widget", "color")}, {widget, w.simple("Zebra")}} {
		republish("second", crds...)
		w.wantText(fmt.Sprint(build()), "its tag or the terms of the CrdExtension have changed")
	}

	republish("published", widget)
	want(w, "steps to a registry", stepsOf(w.apply("version: v1.0.0")), "[Mark widgets v1.0.0]")
	republish("moved", widget)
	_, err := w.try("version: v1.0.0")
	w.wantText(fmt.Sprint(err), "has moved")
}
