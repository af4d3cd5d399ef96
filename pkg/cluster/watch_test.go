package cluster_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"github.com/crdpm/crdpm/pkg/cluster"
)

// TestAWatchThatTrails gives an engine one that has stopped altogether.
func TestAWatchThatTrails(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"spares the list where nothing has changed": func(w *world) {
			w.publish("v1.0.0", w.simple("Widget", "size"))
			w.apply("version: v1.0.0")
			sync := w.withStoppedWatch()
			must(sync("version: v1.0.0"))
			w.answer = func(r *http.Request) *http.Response {
				if strings.Contains(r.URL.Path, "/customresourcedefinitions") {
					w.Errorf("the engine asks for %s", r.URL)
				}
				return nil
			}
			want(w, "what is installed", must(sync("version: v1.0.0")).Status.Exports[0].Version, "v1.0.0")
		},

		"hides no write of the engine's own": func(w *world) {
			w.publish("v1.0.0", w.simple("Widget", "size"))
			w.publish("v1.1.0", w.simple("Widget", "size", "colour"))
			sync := w.withStoppedWatch()
			want(w, "the first steps", stepsOf(must(sync("version: v1.0.0"))), "[Create widgets v1.0.0]")
			want(w, "what is installed", must(sync("")).Status.Exports[0].Version, "v1.0.0")
			want(w, "the next steps", stepsOf(must(sync("version: v1.1.0"))), "[Update widgets v1.1.0]")
		},

		"hides no CRD that is in the way": func(w *world) {
			w.publish("v1.0.0", w.simple("Widget", "size"), w.simple("Gadget", "size"))
			sync := w.withStoppedWatch()
			w.byHand(w.simple("Widget", "size"))
			w.wantRefused(must(sync("version: v1.0.0")), "[Unmanaged]")
		},

		"hides no name that is taken": func(w *world) {
			widget, gadget := w.simple("Widget", "size"), w.simple("Gadget", "size")
			widget.Spec.Names.ShortNames, gadget.Spec.Names.ShortNames = []string{"get"}, []string{"get"}
			w.publish("v1.0.0", widget)
			sync := w.withStoppedWatch()
			w.byHand(gadget)
			w.wantRefused(must(sync("version: v1.0.0")), "[NameConflict]")
		},

		"lets nothing be written below a floor that has risen": func(w *world) {
			w.publish("v1.0.0", w.simple("Widget", "a"), w.simple("Gadget", "a"))
			w.publish("v1.1.0", w.simple("Widget", "a", "b"), w.simple("Gadget", "a", "b"))
			w.publish("v1.2.0", w.simple("Widget", "a", "b", "c"), w.simple("Gadget", "a", "b", "c"))
			w.apply("version: v1.0.0")
			sync := w.withStoppedWatch()
			must(sync("version: v1.0.0"))
			w.apply("version: v1.2.0")
			w.wantRefused(must(sync("version: v1.1.0")), "[]")
			w.wantAt("v1.2.0", "Widget", "Gadget")
		},
	})
}

// withStoppedWatch returns the Sync of one engine, whose watch stays as the cluster is now.
func (w *world) withStoppedWatch() func(spec string) (*cluster.Plan, error) {
	crds := metadata.NewForConfigOrDie(w.server.Config).Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	then, engine := must(crds.List(w.Context(), metav1.ListOptions{})), w.engine()
	return func(spec string) (*cluster.Plan, error) {
		w.writes.Store(0)
		objects := w.objects(spec)
		objects.WatchedCRDs = func(context.Context) ([]metav1.PartialObjectMetadata, error) { return then.Items, nil }
		return engine.Sync(w.Context(), objects, func(*cluster.Plan) {})
	}
}
