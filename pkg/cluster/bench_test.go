package cluster_test

import (
	"context"
	"fmt"
	"net/http"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// fill writes Widgets of 1 KB straight into etcd, which is many times quicker than creating them.
func (w *world) fill(version string, n int) {
	client := must(clientv3.New(clientv3.Config{Endpoints: []string{w.server.EtcdEndpoint()}, Logger: zap.NewNop()}))
	defer client.Close()
	const object = `{"apiVersion":"%s/%s","kind":"Widget","metadata":{"name":"w%06d","namespace":"default","uid":"%036[3]d","generation":1,` +
		`"creationTimestamp":"2025-01-01T00:00:00Z"},"spec":{"b":"%s"}}`
	for first := 0; first < n; first += 100 {
		var puts []clientv3.Op
		for i := first; i < first+100; i++ {
			key := fmt.Sprintf("/registry/%s/widgets/default/w%06d", w.group, i)
			puts = append(puts, clientv3.OpPut(key, fmt.Sprintf(object, w.group, version, i, strings.Repeat("x", 790))))
		}
		must(client.Txn(w.Context()).Then(puts...).Commit())
	}
}

// bareList pages through the Widgets as a plain client does.
func (w *world) bareList(visit func([]unstructured.Unstructured)) {
	widgets := w.widgets("v1")
	for options := (metav1.ListOptions{Limit: 500}); ; {
		list := must(widgets.List(w.Context(), options))
		visit(list.Items)
		if list.GetContinue() == "" {
			return
		}
		options.Continue = list.GetContinue()
	}
}

func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

// peakHeap returns the most memory, in MB, that the heap's objects took while f ran.
func peakHeap(f func()) float64 {
	runtime.GC()
	var (
		peak    uint64
		sampler sync.WaitGroup
	)
	ctx, stop := context.WithCancel(context.Background())
	sampler.Go(func() {
		for sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			metrics.Read(sample)
			peak = max(peak, sample[0].Value.Uint64())
		}
	})
	f()
	stop()
	sampler.Wait()
	return float64(peak) / 1e6
}

// BenchmarkScan plans an upgrade that removes a field, beside a bare list of the same objects.
func BenchmarkScan(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint("objects=", n), func(b *testing.B) {
			w := newWorld(b, testenv.KubeAPIServer(b))
			w.withFieldToDrop()
			w.fill("v1", n)
			w.bareList(func([]unstructured.Unstructured) {})
			scan := func() {
				if plan := must(w.engine().Plan(b.Context(), w.objects("version: v2.0.0"))); *plan.Steps[0].Checked != n {
					b.Fatalf("it checked %d objects", *plan.Steps[0].Checked)
				}
			}
			var ratios, peaks []float64
			for b.Loop() {
				bare := timed(func() { w.bareList(func([]unstructured.Unstructured) {}) })
				ratios = append(ratios, timed(scan).Seconds()/bare.Seconds())
				peaks = append(peaks, peakHeap(scan))
			}
			b.ReportMetric(median(ratios), "x-bare-list")
			b.ReportMetric(median(peaks), "peak-heap-MB")
		})
	}
}

// BenchmarkMigrate moves objects to a new storage version, beside a bare client with 8 workers.
func BenchmarkMigrate(b *testing.B) {
	const n = 5000
	server := testenv.KubeAPIServer(b)
	due := func() *world {
		w := newWorld(b, server)
		w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1beta1", "b")))
		w.publish("v2.0.0", w.simple("Widget", "b"))
		w.apply("version: v1.0.0")
		w.fill("v1beta1", n)
		must(w.engine().Sync(b.Context(), w.objects("version: v2.0.0"), func(*cluster.Plan) {}))
		w.bareList(func([]unstructured.Unstructured) {})
		return w
	}
	var ratios, rates []float64
	for b.Loop() {
		w := due()
		widgets := w.widgets("v1")
		bare := timed(func() {
			w.bareList(func(items []unstructured.Unstructured) {
				must(0, parallel.Each(b.Context(), 8, items, func(ctx context.Context, item unstructured.Unstructured) error {
					_, err := widgets.Patch(ctx, item.GetName(), types.MergePatchType, []byte("{}"), metav1.PatchOptions{})
					return err
				}))
			})
		})
		w = due()
		ours := timed(func() {
			if done := must(w.engine().Migrate(b.Context(), w.objects(""))); !done[0].Done || done[0].Objects != n {
				b.Fatalf("%+v", done)
			}
		})
		ratios = append(ratios, bare.Seconds()/ours.Seconds())
		rates = append(rates, n/ours.Seconds())
	}
	b.ReportMetric(median(ratios), "x-bare-rate")
	b.ReportMetric(median(rates), "objects/s")
}

// BenchmarkConvert moves a field into a new API version. Its times leave out the drain.
func BenchmarkConvert(b *testing.B) {
	for _, n := range []int{2000, 20_000} {
		b.Run(fmt.Sprint("objects=", n), func(b *testing.B) {
			server := testenv.KubeAPIServer(b)
			var times, peaks, refusals []float64
			for b.Loop() {
				w := newWorld(b, server)
				w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1alpha1", "b")))
				w.publish("v2.0.0", w.simple("Widget", "c"))
				w.apply("version: v1.0.0")
				w.fill("v1alpha1", n)
				// The first write of the CRD raises the bridge, and Sync ends with the one that replaces it.
				var raised time.Time
				raise := sync.OnceFunc(func() { raised = time.Now() })
				w.intercept = func(*http.Request) error { raise(); return nil }
				objects, start := w.objects(w.converting("v2.0.0", "{from: .spec.b, to: .spec.c}")), time.Now()
				peaks = append(peaks, peakHeap(func() {
					if plan := must(w.engine().Sync(b.Context(), objects, func(*cluster.Plan) {})); plan.Steps[0].Conversion.Objects != n {
						b.Fatalf("%+v", plan)
					}
					refusals = append(refusals, time.Since(raised).Seconds())
					must(w.engine().Migrate(b.Context(), objects))
				}))
				times = append(times, time.Since(start).Seconds())
			}
			b.ReportMetric(median(times), "s")
			b.ReportMetric(median(refusals), "s-writes-refused")
			b.ReportMetric(median(peaks), "peak-heap-MB")
		})
	}
}
