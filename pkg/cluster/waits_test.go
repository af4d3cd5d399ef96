package cluster_test

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// trace runs an upgrade, and tells in order when it wrote a CRD, wrote objects, and had waited out a drain.
func (w *world) trace(spec string) string {
	var (
		mu     sync.Mutex
		events []string
	)
	note := func(event string) {
		mu.Lock()
		defer mu.Unlock()
		events = append(events, event)
	}
	w.drain = time.Millisecond
	w.intercept = func(r *http.Request) error {
		if isOfWidget(r) {
			note("objects")
		} else if strings.Contains(r.URL.Path, "/customresourcedefinitions/") {
			note("CRD")
		}
		return nil
	}
	ctx := cluster.WithProgress(w.Context(), func(p cluster.Progress) {
		if p.Task == cluster.Drain && p.Finished {
			note("drain")
		}
	})
	must(w.run(ctx, w.objects(spec), func(*cluster.Plan) {}))
	// A heartbeat is a write of the CRD that may come at any time, so only the first between two drains counts.
	var told []string
	for part := range strings.SplitSeq(strings.Join(events, " "), "drain") {
		var firsts []string
		for event := range strings.FieldsSeq(part) {
			if !slices.Contains(firsts, event) {
				firsts = append(firsts, event)
			}
		}
		slices.Sort(firsts)
		told = append(told, strings.Join(firsts, " and "))
	}
	return strings.Join(told, ", drain, ")
}

// A request that began before a CRD changed may still write by the old one. Nothing may count on the change before a drain.
func TestWaitsForRequestsInFlight(t *testing.T) {
	drains := func(trace string, setUp func(*world) string) func(*world) {
		return func(w *world) { want(w, "the run", w.trace(setUp(w)), trace) }
	}
	onOneServer(t, map[string]func(*world){
		"behind a fence, and before a migration": drains("CRD, drain, CRD, drain, CRD and objects", upgrades["a loss, and a new storage version"]),
		"under a bridge":                         drains("CRD, drain, CRD and objects", upgrades["a conversion"]),
		"before storage moves behind a webhook":  drains("CRD, drain, CRD, drain, CRD and objects", upgrades["a webhook comes"]),
		"before a retreat": drains("CRD, drain, CRD and objects", func(w *world) string {
			w.killAfter("convertObjects", w.rescaling("a"))
			return "version: v1.0.0"
		}),
		"for a deletion, which no bridge holds off": drains("CRD, drain, CRD and objects, drain, CRD and objects", func(w *world) string {
			upgrade := w.rescaling("a")
			must(0, w.patch("v1alpha1", "a", `{"metadata":{"finalizers":["example.com/keep"]}}`))
			must(0, w.widgets("v1alpha1").Delete(w.Context(), "a", metav1.DeleteOptions{}))
			return upgrade
		}),
		"behind the fence of a later hop": drains("CRD, drain, CRD", func(w *world) string {
			w.publish("v1.0.0", w.simple("Gadget"), w.simple("Widget", "a"))
			w.publish("v2.0.0", w.simple("Widget"))
			w.apply("version: v1.0.0")
			w.kubectl("", "delete", "crd", w.name("Gadget"))
			w.kubectl("", "annotate", "crd", w.name("Widget"), "crdpm.dev/digest-")
			return "version: v2.0.0"
		}),
	})
}

func TestOthersComeBetween(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"a migration undoes no edit":         undoesNoEdit,
		"a run that takes over has its door": replacesDoor,
	})
}

func undoesNoEdit(w *world) {
	w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1", "a", "b"), testcrd.Version("v1beta1", "a", "b")))
	w.publish("v2.0.0", w.simple("Widget", "a", "b"))
	w.apply("version: v1.0.0")
	w.create("v1beta1", "a", "spec: {a: x}")
	edit := sync.OnceFunc(func() {
		must(w.widgets("v1").Apply(w.Context(), "a", w.widget("v1", "a", "spec: {b: x}"), metav1.ApplyOptions{FieldManager: "gitops"}))
	})
	w.intercept = func(r *http.Request) error {
		if isOfWidget(r) {
			edit()
		}
		return nil
	}
	w.apply("version: v2.0.0")
	want(w, "etcd, with both managers", w.stored(), `[a v1 {"a":"x","b":"x"} v1 v1]`)
}

func replacesDoor(w *world) {
	upgrade := w.rescaling("a")
	door := func() string {
		w.killAfter("raiseBridge", upgrade)
		versions := w.live("Widget").Spec.Versions
		return versions[len(versions)-1].Name
	}
	first := door()
	want(w, "another door", door() != first, "true")
	w.server.Await(w, "could not find", "get", "--raw", "/apis/"+w.group+"/"+first+"/widgets")
}
