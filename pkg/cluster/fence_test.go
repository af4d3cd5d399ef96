package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// withFieldToDrop installs v1.0.0, whose field a v2.0.0 drops.
func (w *world) withFieldToDrop() {
	w.publish("v1.0.0", w.simple("Widget", "a", "b"))
	w.publish("v2.0.0", w.simple("Widget", "b"))
	w.apply("version: v1.0.0")
}

// onDrain runs an upgrade, and calls f once the fence is up.
func (w *world) onDrain(ctx context.Context, f func()) (*cluster.Plan, error) {
	w.drain = time.Millisecond
	return w.run(cluster.WithProgress(ctx, func(p cluster.Progress) {
		if p.Task == cluster.Drain && !p.Finished {
			f()
		}
	}), w.objects("version: v2.0.0"), func(*cluster.Plan) {})
}

// awaitUnfenced creates a Widget with .spec.a. The API server takes a moment to act on a CRD that it has stored.
func (w *world) awaitUnfenced() {
	w.Helper()
	want(w, "a later write", retry.OnError(wait.Backoff{Steps: 600, Duration: 50 * time.Millisecond}, apierrors.IsInvalid, func() error {
		_, err := w.widgets("v1").Create(w.Context(), w.widget("v1", "later", "spec: {a: x}"), metav1.CreateOptions{})
		return err
	}), "<nil>")
}

func TestAFenceIsNeverLeftBehind(t *testing.T) {
	asBefore := func(test func(*world)) func(*world) {
		return func(w *world) {
			w.withFieldToDrop()
			before := w.live("Widget")
			test(w)
			after := w.live("Widget")
			want(w, "the CRD", fmt.Sprint(after.Spec.String(), after.Annotations), fmt.Sprint(before.Spec.String(), before.Annotations))
			w.awaitUnfenced()
		}
	}
	onOneServer(t, map[string]func(*world){
		"by a block": asBefore(func(w *world) {
			late := sync.OnceFunc(func() { w.create("v1", "late", "spec: {a: x}") })
			plan := must(w.run(w.Context(), w.objects("version: v2.0.0"), func(*cluster.Plan) { late() }))
			want(w, "findings", fmt.Sprint(findingsOf(plan), plan.OK()), "[Pruned .spec.a] false")
		}),
		"by Ctrl-C": asBefore(func(w *world) {
			ctx, cancel := context.WithCancel(w.Context())
			_, err := w.onDrain(ctx, func() {
				status := must(w.engine().Status(w.Context(), cluster.Objects{}, w.export))
				want(w, "what status shows", status.Exports[0].CRDs[0].Fenced, "[.spec.a]")
				_, err := w.widgets("v1").Create(w.Context(), w.widget("v1", "a", "spec: {a: x}"), metav1.CreateOptions{})
				w.wantText(fmt.Sprint(err), "an upgrade of the CRD is about to drop such values")
				cancel()
			})
			want(w, "the error", errors.Is(err, context.Canceled), "true")
		}),
		"by an error": asBefore(func(w *world) {
			w.intercept = func(r *http.Request) error {
				if strings.Contains(r.Header.Get("Content-Type"), "apply") {
					return errors.New("no luck")
				}
				return nil
			}
			_, err := w.try("version: v2.0.0")
			w.wantText(fmt.Sprint(err), "no luck")
		}),
		"by kill -9, after the next run": asBefore(func(w *world) {
			_, err := w.onDrain(w.Context(), func() { w.intercept = func(*http.Request) error { return errors.New("killed") } })
			w.wantText(fmt.Sprint(err), "may still be fenced")
			w.intercept = nil
			want(w, "fences", w.apply("version: v1.0.0").Fences, "["+w.name("Widget")+"]")
		}),
	})
}

func TestTheDrainEndsWithALookAtEveryCRD(t *testing.T) {
	onOneServer(t, map[string]func(*world){"also at one without a fence": func(w *world) {
		w.publish("v1.0.0", w.simple("Gadget", "a"), w.crd("Widget", root("")...))
		w.publish("v2.0.0", w.simple("Gadget"), w.crd("Widget", root("required: [spec]")...))
		w.apply("version: v1.0.0")
		plan := must(w.onDrain(w.Context(), sync.OnceFunc(func() { w.create("v1", "blank", "") })))
		want(w, "findings", findingsOf(plan), "[Unwritable .spec]")
		w.wantAt("v1.0.0", "Gadget", "Widget")
	}})
}

// TestNoAcknowledgedWriteIsLost has writers start to set a field at some moment of an upgrade that drops it.
func TestNoAcknowledgedWriteIsLost(t *testing.T) {
	tests := map[string]func(*world){}
	for _, seed := range testenv.Sample(t, 4, seeds(24)) {
		tests[fmt.Sprint("seed ", seed)] = func(w *world) {
			w.withFieldToDrop()
			w.create("v1", "first", "spec: {b: x}") // It waits out the hold on a new CRD.
			w.drain = 2 * time.Second
			random := rand.New(rand.NewPCG(seed, 0))
			upgrade := "version: v2.0.0"
			if random.IntN(3) == 0 {
				upgrade += ", " + w.accepting(".spec.a")
			}

			// The writers start at one of the engine's requests up to its fence, so that each seed finds another gap.
			ctx, stop := context.WithCancel(w.Context())
			var (
				writers      sync.WaitGroup
				mu           sync.Mutex
				acknowledged []string
				requests     atomic.Int32
			)
			write := func(writer, i int) {
				object := w.widget("v1", fmt.Sprintf("w%d-%d", writer, i), "spec: {a: x}")
				if _, err := w.widgets("v1").Create(w.Context(), object, metav1.CreateOptions{FieldValidation: "Strict"}); err == nil {
					mu.Lock()
					defer mu.Unlock()
					acknowledged = append(acknowledged, object.GetName())
				}
			}
			start := sync.OnceFunc(func() {
				for writer := range 3 {
					write(writer, 0)
					writers.Go(func() {
						for i := 1; ctx.Err() == nil; i++ {
							write(writer, i)
							time.Sleep(20 * time.Millisecond)
						}
					})
				}
			})
			startAt := 3 + random.Int32N(7)
			w.answer = func(*http.Request) *http.Response {
				if requests.Add(1) == startAt || w.writes.Load() > 0 {
					start()
				}
				return nil
			}
			plan := w.apply(upgrade)
			stop()
			writers.Wait()

			if len(acknowledged) == 0 {
				w.Error("no write was acknowledged")
			}
			want(w, "upgraded", plan.OK(), fmt.Sprint(strings.Contains(upgrade, "accept")))
			for _, name := range acknowledged {
				object := must(w.widgets("v1").Get(w.Context(), name, metav1.GetOptions{}))
				if _, kept, _ := unstructured.NestedString(object.Object, "spec", "a"); !kept && !strings.Contains(w.backedUp(), "name: "+name+"\n") {
					w.Errorf("%s lost its field", name)
				}
			}
		}
	}
	onOneServer(t, tests)
}

func TestTwoRunsNeverGoBack(t *testing.T) {
	tests := map[string]func(*world){}
	for _, trial := range testenv.Sample(t, 4, seeds(6)) {
		tests[fmt.Sprint("trial ", trial)] = func(w *world) {
			kinds := []string{"Gadget", "Gizmo", "Widget"}
			for i, fields := range [][]string{{"a", "b"}, {"b"}, {"c"}} {
				w.publish(fmt.Sprintf("v%d.0.0", i+1), w.simple(kinds[0], fields...), w.simple(kinds[1], fields...), w.simple(kinds[2], fields...))
			}
			if trial%2 == 0 {
				w.apply("version: v1.0.0")
			}
			// A watch that must start at etcd's present fails if a busy server's cache trails that by seconds.
			watch := must(w.crds.Watch(w.Context(), metav1.ListOptions{LabelSelector: cluster.ExportLabel + "=" + w.export, ResourceVersion: "0"}))
			defer watch.Stop()

			w.drain = 200 * time.Millisecond
			var runs sync.WaitGroup
			for _, version := range []string{"v2.0.0", "v3.0.0"} {
				runs.Go(func() {
					if _, err := w.try("version: " + version); err != nil {
						w.Error(err)
					}
				})
			}
			runs.Wait()
			w.wantAt("v3.0.0", kinds...)
			want(w, "anything left to do", w.apply("").Pending(), "false")

			highest := map[string]string{}
			for _, kind := range kinds {
				must(w.crds.Patch(w.Context(), w.name(kind), types.MergePatchType, []byte(`{"metadata":{"labels":{"end":"true"}}}`), metav1.PatchOptions{}))
			}
			for ended := 0; ended < len(kinds); {
				event := <-watch.ResultChan()
				crd, ok := event.Object.(metav1.Object)
				if !ok {
					w.Fatalf("the watch ends with %v", event.Object)
				}
				version := crd.GetAnnotations()["crdpm.dev/version"]
				if version < highest[crd.GetName()] {
					w.Errorf("%s went from %s back to %s", crd.GetName(), highest[crd.GetName()], version)
				}
				highest[crd.GetName()] = version
				if crd.GetLabels()["end"] != "" {
					ended++
				}
			}
		}
	}
	onOneServer(t, tests)
}
