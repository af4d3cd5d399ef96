package cluster_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/crdpm/crdpm/pkg/cluster"
)

// TestAnIndexThatTrails gives an engine one that has stopped altogether.
func TestAnIndexThatTrails(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"hides no write of the engine's own": func(w *world) {
			w.publish("v1.0.0", w.simple("Widget", "size"))
			w.publish("v1.1.0", w.simple("Widget", "size", "colour"))
			w.answer = func(r *http.Request) *http.Response {
				if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/customresourcedefinitions") {
					w.Error("the engine lists the CRDs")
				}
				return nil
			}
			sync := w.withStoppedIndex()
			want(w, "the first steps", stepsOf(must(sync("version: v1.0.0"))), "[Create widgets v1.0.0]")
			want(w, "the next", stepsOf(must(sync("version: v1.1.0"))), "[Update widgets v1.1.0]")
			want(w, "the last", stepsOf(must(sync("version: v1.1.0"))), "[]")
		},

		"hides no CRD that is in the way": func(w *world) {
			w.publish("v1.0.0", w.simple("Widget", "size"), w.simple("Gadget", "size"))
			sync := w.withStoppedIndex()
			w.byHand(w.simple("Widget", "size"))
			w.wantRefused(must(sync("version: v1.0.0")), "[Unmanaged]")
		},

		"lets nothing be written below a floor that has risen": func(w *world) {
			w.publish("v1.0.0", w.simple("Widget", "a"), w.simple("Gadget", "a"))
			w.publish("v1.1.0", w.simple("Widget", "a", "b"), w.simple("Gadget", "a", "b"))
			w.publish("v1.2.0", w.simple("Widget", "a", "b", "c"), w.simple("Gadget", "a", "b", "c"))
			w.apply("version: v1.0.0")
			sync := w.withStoppedIndex()
			must(sync("version: v1.0.0"))
			w.apply("version: v1.2.0")
			w.wantRefused(must(sync("version: v1.1.0")), "[]")
			w.wantAt("v1.2.0", "Widget", "Gadget")
		},

		"leaves no fence after a failure": func(w *world) {
			w.publish("v1.0.0", w.simple("Widget", "size", "colour"))
			w.publish("v1.1.0", w.simple("Widget", "size"))
			w.apply("version: v1.0.0")
			sync := w.withStoppedIndex()
			w.answer = func(r *http.Request) *http.Response {
				if w.writes.Load() == 1 && r.Method == http.MethodPatch {
					must(must(rest.HTTPClientFor(w.server.Config)).Do(r)).Body.Close()
					return &http.Response{StatusCode: http.StatusBadGateway, Body: io.NopCloser(strings.NewReader("the answer is lost"))}
				}
				return nil
			}
			if _, err := sync("version: v1.1.0"); err == nil {
				w.Fatal("the run does not fail")
			}
			want(w, "fenced", strings.Contains(w.live("Widget").String(), "crdpm.dev/fence"), "false")
		},
	})
}

// withStoppedIndex returns the Sync of one engine, whose index stays as the cluster is now.
func (w *world) withStoppedIndex() func(spec string) (*cluster.Plan, error) {
	crds := metadata.NewForConfigOrDie(w.server.Config).Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	then := must(crds.List(w.Context(), metav1.ListOptions{}))
	engine := must(cluster.New(w.config(), cluster.Options{
		Drain: &w.drain,
		Index: func(context.Context) ([]metav1.PartialObjectMetadata, error) { return then.Items, nil },
	}))
	return func(spec string) (*cluster.Plan, error) {
		w.writes.Store(0)
		return engine.Sync(w.Context(), w.objects(spec), func(*cluster.Plan) {})
	}
}
