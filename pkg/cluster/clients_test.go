package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/rest"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
)

const (
	toBoth    = "version: v1.2.0"
	toOnlyNew = "version: v2.0.0"
)

// retiring installs v1.0.0, which serves v1alpha1. v1.1.0 and v1.2.0 serve v1 too, and v2.0.0 only that.
func (w *world) retiring() {
	old, now := testcrd.Version("v1alpha1", "a"), testcrd.Version("v1", "a")
	w.publish("v1.0.0", w.crd("Widget", old))
	w.publish("v1.1.0", w.crd("Widget", old, now))
	w.publish("v1.2.0", w.crd("Widget", old, now))
	w.publish("v2.0.0", w.crd("Widget", now))
	w.apply("version: v1.0.0")
}

func (w *world) resource(version string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: w.group, Version: version, Resource: "widgets"}
}

// inform watches a resource as an operator does, until the test ends or stop is called.
func (w *world) inform(config *rest.Config, resource schema.GroupVersionResource) (stop func()) {
	ctx, cancel := context.WithCancel(w.Context())
	factory := dynamicinformer.NewDynamicSharedInformerFactory(must(dynamic.NewForConfig(config)), 0)
	factory.ForResource(resource)
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	time.Sleep(time.Second) // Where a list comes first, the watch follows it.
	return func() {
		cancel()
		factory.Shutdown()
	}
}

func (w *world) watch(version string) (stop func()) {
	return w.inform(w.server.Config, w.resource(version))
}

// usesOf tells the findings about clients.
func usesOf(plan *cluster.Plan) (uses []string) {
	for _, f := range plan.Findings {
		if use := fmt.Sprint(f.Type, " ", f.APIVersion, " ", f.Version); f.Accepted {
			uses = append(uses, use+" accepted")
		} else {
			uses = append(uses, use)
		}
	}
	return uses
}

func (w *world) plan(spec string) *cluster.Plan {
	w.Helper()
	plan, err := w.engine().Plan(w.Context(), w.objects(spec))
	if err != nil {
		w.Fatal(err)
	}
	return plan
}

func (w *world) acceptingVersion(version string) string {
	return fmt.Sprintf("accept: [{crd: %s, apiVersion: %s}]", w.name("Widget"), version)
}

func forbidding(part string) func(*http.Request) *http.Response {
	return func(r *http.Request) *http.Response {
		if !strings.Contains(r.URL.Path, part) {
			return nil
		}
		return &http.Response{StatusCode: http.StatusForbidden, Body: http.NoBody}
	}
}

func TestWatchers(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"hold an upgrade, which names the way through": func(w *world) {
			w.retiring()
			stop := w.watch("v1alpha1")
			held := w.apply(toOnlyNew)
			w.wantRefused(held, "[InUse]")
			want(w, "findings", usesOf(held), "[InUse v1alpha1 v2.0.0]")
			const way = "first go to v1.2.0 (standard), which serves both v1alpha1 and v1; then upgrade what uses v1alpha1; then go on"
			w.wantText(held.Findings[0].Message, way)
			w.wantText(held.Held[0].Message, way)
			w.wantText(held.Held[0].Message, w.acceptingVersion("v1alpha1"))

			w.wantText(w.apply("upgradePolicy: Latest").Findings[0].Message, way)
			w.wantAt("v1.2.0", "Widget")
			w.wantText(w.plan(toOnlyNew).Held[0].Message, "first upgrade what uses v1alpha1 to v1: the installed v1.2.0 (standard) serves both")

			w.watch("v1")
			stop()
			want(w, "findings", usesOf(w.apply(toOnlyNew)), "[]")
			w.wantAt("v2.0.0", "Widget")
		},
		"are let go by accepting their version, which accepts no loss": func(w *world) {
			w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1alpha1", "a")))
			w.publish("v2.0.0", w.simple("Widget", "b"))
			w.apply("version: v1.0.0")
			w.create("v1alpha1", "a", "spec: {a: x}")
			w.watch("v1alpha1")
			w.wantText(w.plan(toOnlyNew + ", " + w.acceptingVersion("v1")).Findings[1].Message, "no release on the way serves both")

			spec := toOnlyNew + ", " + w.acceptingVersion("v1alpha1")
			w.wantRefused(w.apply(spec), "[Pruned .spec.a InUse]")
			must(0, w.patch("v1alpha1", "a", `{"spec":null}`))
			want(w, "findings", usesOf(w.apply(spec)), "[InUse v1alpha1 v2.0.0 accepted]")
			w.wantAt("v2.0.0", "Widget")
		},
		"keep a cluster on the experimental channel": func(w *world) {
			w.publishChannels("v1.0.0", map[release.Channel]*bundle.Bundle{
				release.Standard:     testcrd.Bundle(w, w.simple("Widget")),
				release.Experimental: testcrd.Bundle(w, w.crd("Widget", testcrd.Version("v1"), testcrd.Version("v1alpha1"))),
			})
			w.apply("version: v1.0.0, channel: experimental")
			w.watch("v1alpha1")
			w.wantRefused(w.apply("version: v1.0.0, channel: standard"), "[InUse]")
		},
		"that come during a conversion have it taken back": func(w *world) {
			w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1alpha1", "host")))
			w.publish("v2.0.0", w.simple("Widget", "hostname"))
			w.apply("version: v1.0.0")
			w.create("v1alpha1", "a", "spec: {host: x}")
			arrive := sync.OnceFunc(func() { w.watch("v1alpha1") })
			plan := must(w.run(w.Context(), w.objects(w.converting("v2.0.0", "{from: .spec.host, to: .spec.hostname}")), func(*cluster.Plan) { arrive() }))

			want(w, "findings", usesOf(plan), "[InUse v1alpha1 v2.0.0]")
			w.wantAt("v1.0.0", "Widget")
			want(w, "objects", w.contents("v1alpha1"), `map[a:{"spec":{"host":"x"}}]`)
			must(0, w.patch("v1alpha1", "a", `{"spec":{"host":"y"}}`))
		},
		"are seen between two watches": func(w *world) {
			w.retiring()
			flap := func() {
				if stream, err := w.widgets("v1alpha1").Watch(w.Context(), metav1.ListOptions{ResourceVersion: "0"}); err == nil {
					time.Sleep(50 * time.Millisecond)
					stream.Stop()
				}
			}
			w.watch("v1alpha1")()
			go wait.NonSlidingUntil(flap, time.Second, w.Context().Done())
			var trials sync.WaitGroup
			for range 20 {
				trials.Go(func() { want(w, "findings", usesOf(w.plan(toOnlyNew)), "[InUse v1alpha1 v2.0.0]") })
				time.Sleep(130 * time.Millisecond)
			}
			trials.Wait()
		},
		"are not looked for unless a version goes": func(w *world) {
			w.retiring()
			var looks atomic.Int32
			w.answer = func(r *http.Request) *http.Response {
				if r.URL.Path == "/metrics" {
					looks.Add(1)
				}
				return nil
			}
			w.apply(toBoth)
			want(w, "looks", looks.Load(), "0")
			w.apply(toOnlyNew)
			want(w, "looks, in the plan and before the write", looks.Load(), "2")
		},
		"that cannot be seen leave no answer, unless they are accepted": func(w *world) {
			w.retiring()
			w.answer = forbidding("/metrics")
			_, err := w.try(toOnlyNew)
			missing, _ := errors.AsType[*cluster.RightsError](err)
			want(w, "a lack of the right to metrics", missing != nil && missing.Metrics, "true")
			w.wantText(fmt.Sprint(err), w.acceptingVersion("v1alpha1"))
			want(w, "writes", w.writes.Load(), "0")

			w.answer = forbidding("/leases")
			w.wantText(w.plan(toOnlyNew).Findings[0].Message, "The API servers cannot be counted")

			w.answer = forbidding("/metrics")
			w.apply(toOnlyNew + ", " + w.acceptingVersion("v1alpha1"))
			w.wantAt("v2.0.0", "Widget")
		},
	})
}

// chart returns a folder with a chart of one Widget.
func (w *world) chart(version string) string {
	dir := w.TempDir()
	must(0, os.Mkdir(filepath.Join(dir, "templates"), 0o700))
	must(0, os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("{apiVersion: v2, name: app, version: 1.0.0}"), 0o600))
	must(0, os.WriteFile(filepath.Join(dir, "templates", "widget.json"), must(w.widget(version, "a", "spec: {a: x}").MarshalJSON()), 0o600))
	return dir
}

func (w *world) helmUpgrade(version string, flags ...string) {
	w.Helper()
	w.server.MustHelm(w, append([]string{"upgrade", "--install", "--disable-openapi-validation", w.export, w.chart(version)}, flags...)...)
}

func TestAppliers(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"a Helm release holds the upgrade until its chart has the new version": func(w *world) {
			w.retiring()
			w.helmUpgrade("v1alpha1")
			for _, w.answer = range []func(*http.Request) *http.Response{nil, forbidding("/secrets")} {
				held := w.apply(toOnlyNew)
				w.wantRefused(held, "[InUse]")
				w.wantText(held.Findings[0].Message, "Helm could no longer upgrade default/"+w.export)
				want(w, "objects", held.Findings[0].Objects, "[default/a]")
				want(w, "a conflict that names the release", strings.Contains(held.Held[0].Message, "default/"), "false")
			}
			w.apply(toBoth)
			w.helmUpgrade("v1")
			want(w, "findings without the record", usesOf(w.plan(toOnlyNew)), "[]")
			w.answer = nil
			want(w, "findings", usesOf(w.apply(toOnlyNew)), "[]")
			w.wantAt("v2.0.0", "Widget")
			w.helmUpgrade("v1")
		},
		"the record has the last word": func(w *world) {
			w.retiring()
			w.apply(toBoth)
			// On the client's side, Helm writes nothing where only the API version changes.
			w.helmUpgrade("v1", "--server-side=false")
			w.helmUpgrade("v1alpha1", "--server-side=false")
			must(0, w.patch("v1", "a", `{"metadata":{"managedFields":[{"manager":"other","operation":"Update","apiVersion":"`+w.group+`/v1",
				"fieldsType":"FieldsV1","fieldsV1":{"f:spec":{}}}]}}`))
			want(w, "findings", usesOf(w.plan(toOnlyNew)), "[InUse v1alpha1 v2.0.0]")

			w.kubectl("", "delete", "secret", "-l", "owner=helm,name="+w.export)
			must(0, w.patch("v1", "a", `{"metadata":{"managedFields":[{}]}}`))
			want(w, "findings once the release is gone", usesOf(w.plan(toOnlyNew)), "[]")
			w.answer = forbidding("/secrets")
			want(w, "findings where nothing tells", usesOf(w.plan(toOnlyNew)), "[InUse v1alpha1 v2.0.0]")
		},
		"kubectl and Flux are only warned of": func(w *world) {
			w.retiring()
			w.apply(toBoth)
			apply := func(version, name string, flags ...string) {
				w.kubectl(string(must(w.widget(version, name, "spec: {a: x}").MarshalJSON())), append([]string{"apply", "-f", "-"}, flags...)...)
			}
			apply("v1alpha1", "a")
			apply("v1alpha1", "b", "--server-side", "--field-manager=kustomize-controller")
			apply("v1alpha1", "moved")
			apply("v1", "moved")
			w.create("v1alpha1", "created", "spec: {a: x}")

			plan := w.apply(toOnlyNew)
			w.wantAt("v2.0.0", "Widget")
			want(w, "findings", usesOf(plan), "[AppliedThrough v1alpha1 v2.0.0 AppliedThrough v1alpha1 v2.0.0]")
			w.wantText(plan.Findings[0].Message, "kubectl last applied 1 object")
			w.wantText(plan.Findings[1].Message, "kustomize-controller last applied 1 object")
			want(w, "objects", slices.Concat(plan.Findings[0].Objects, plan.Findings[1].Objects), "[default/a default/b]")
		},
	})
}

// The API server counts such a watch under the verb LIST or GET while it is open.
func TestAWatchByTheOldPathIsInUse(t *testing.T) {
	watching := func(path string) func(*world) {
		return func(w *world) {
			w.retiring()
			w.create("v1alpha1", "a", "spec: {a: x}")
			url := fmt.Sprintf("%s/apis/%s/v1alpha1/watch/%s?resourceVersion=0", strings.TrimSuffix(w.server.Config.Host, "/"), w.group, path)
			stream := must(must(rest.HTTPClientFor(w.server.Config)).Do(must(http.NewRequestWithContext(w.Context(), http.MethodGet, url, nil))))
			defer stream.Body.Close()
			want(w, "the status", stream.StatusCode, "200")
			want(w, "findings", usesOf(w.plan(toOnlyNew)), "[InUse v1alpha1 v2.0.0]")
		}
	}
	onOneServer(t, map[string]func(*world){"of a kind": watching("widgets"), "of one object": watching("namespaces/default/widgets/a")})
}
