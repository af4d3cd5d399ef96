package controller_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// A standIn is a member's API for one CrdExtension, along with a controller that answers at once. It blocks v2.0.0, at length.
type standIn struct {
	mu        sync.Mutex
	extension *v1alpha1.CrdExtension
	changes   chan []byte
}

func (s *standIn) ServeHTTP(reply http.ResponseWriter, r *http.Request) {
	reply.Header().Set("Content-Type", "application/json")
	for r.URL.Query().Has("watch") {
		reply.(http.Flusher).Flush()
		select {
		case change := <-s.changes:
			fmt.Fprintf(reply, `{"type": "MODIFIED", "object": %s}`, change)
		case <-r.Context().Done():
			return
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch body := must(io.ReadAll(r.Body)); r.Method {
	case http.MethodGet:
		list := v1alpha1.CrdExtensionList{TypeMeta: kinds.TypeMeta("CrdExtensionList")}
		if s.extension != nil {
			list.Items = append(list.Items, *s.extension)
		}
		must(reply.Write(must(json.Marshal(list))))
		return
	case http.MethodPost:
		must(0, json.Unmarshal(body, &s.extension))
	default:
		if r.Header.Get("Content-Type") == string(types.MergePatchType) {
			must(0, json.Unmarshal(body, s.extension))
			must(reply.Write(s.publish()))
			s.extension.Status.RollCall = s.extension.Annotations[v1alpha1.RollCallAnnotation]
			s.publish()
			return
		}
		var patch []struct {
			Path  string
			Value json.RawMessage
		}
		if must(0, json.Unmarshal(body, &patch)); patch[1].Path == "/spec" {
			s.extension.Spec = v1alpha1.CrdExtensionSpec{}
			must(0, json.Unmarshal(patch[1].Value, &s.extension.Spec))
		} else {
			must(0, json.Unmarshal(patch[1].Value, &s.extension.Spec.Preview))
		}
	}
	s.extension.Generation++
	must(reply.Write(s.publish()))
	s.reconcile()
	s.publish()
}

func (s *standIn) publish() []byte {
	version, _ := strconv.Atoi(s.extension.ResourceVersion) // It is 0 at first.
	s.extension.ResourceVersion = strconv.Itoa(version + 1)
	encoded := must(json.Marshal(s.extension))
	s.changes <- encoded
	return encoded
}

func (s *standIn) reconcile() {
	spec, status := &s.extension.Spec, &s.extension.Status
	status.ObservedGeneration, status.Preview = s.extension.Generation, &v1alpha1.PreviewStatus{ObservedGeneration: s.extension.Generation, Verdict: v1alpha1.VerdictPassed}
	if spec.Preview == nil {
		status.Preview, status.Version, status.Channel, status.SteadySince = nil, spec.Version, spec.Channel, new(metav1.NowMicro())
	} else if spec.Preview.Version == "v2.0.0" {
		status.Preview.Verdict, status.Preview.Message = v1alpha1.VerdictBlocked, strings.Repeat("It does not fit. ", 480)
	}
}

// BenchmarkFleet has a process of the controller connect to its members, and roll a release over them: a
// tenth at once, and the rest ten at a time. Then every member blocks the next. Run it with -benchtime=1x.
func BenchmarkFleet(b *testing.B) {
	hub, scheme := newHubSite(b), runtime.NewScheme()
	must(0, corev1.AddToScheme(scheme))
	must(0, v1alpha1.AddToScheme(scheme))
	c, source := must(client.NewWithWatch(hub.Config, client.Options{Scheme: scheme})), must(registry.ParseReference("oci://"+testenv.Registry(b)+"/widgets"))
	for major := range uint64(2) {
		channels := map[release.Channel]*bundle.Bundle{release.Standard: testcrd.Bundle(b, testcrd.New("example.com", "Widget", testcrd.Version("v1")))}
		must(new(registry.Client).Publish(b.Context(), source, &registry.Draft{Export: "widgets", Version: release.NewVersion(major+1, 0, 0), Channels: channels}, registry.PublishOptions{}))
	}
	for _, size := range []int{100, 1000} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			for b.Loop() {
				measureFleet(b, hub, c, source, size)
			}
		})
	}
}

func measureFleet(b *testing.B, hub *hubSite, c client.WithWatch, source registry.Reference, size int) {
	var requests atomic.Int32
	routes := http.NewServeMux()
	front := httptest.NewUnstartedServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		routes.ServeHTTP(reply, r)
	}))
	front.EnableHTTP2 = true
	front.StartTLS()
	defer front.Close()
	secrets := make([]*corev1.Secret, size)
	for i := range secrets {
		name := fmt.Sprintf("member-%04d", i)
		routes.Handle("/"+name+"/", &standIn{changes: make(chan []byte, 8)})
		secrets[i] = memberSecret(name, front, "/"+name, strings.Repeat(name, 90), map[string]string{"tenth": strconv.Itoa(i % 10)})
	}
	must(0, parallel.Each(b.Context(), 8, secrets, func(ctx context.Context, s *corev1.Secret) error { return c.Create(ctx, s) }))
	hub.start()
	process := hub.process

	d := &v1alpha1.APIDeployment{ObjectMeta: metav1.ObjectMeta{Name: "widgets"}, Spec: v1alpha1.APIDeploymentSpec{
		Template: v1alpha1.CrdExtensionSpec{Source: source.String(), Version: "v1.0.0"},
		Waves: []v1alpha1.Wave{
			{Name: "canary", Selector: metav1.LabelSelector{MatchLabels: map[string]string{"tenth": "0"}}, Soak: &metav1.Duration{Duration: time.Millisecond}},
			{Name: "rest", MaxConcurrent: 10},
		},
	}}
	must(0, c.Create(b.Context(), d))
	changes := must(c.Watch(b.Context(), &v1alpha1.APIDeploymentList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: d.ResourceVersion}}))
	defer changes.Stop()
	// The clock starts with the first status, which leaves out the start of the process.
	var start time.Time
	awaitAll := func(state v1alpha1.MemberState) (writes int) {
		for change := range changes.ResultChan() {
			if d, writes = change.Object.(*v1alpha1.APIDeployment), writes+1; start.IsZero() {
				start = time.Now()
			}
			if len(d.Status.Members) == size && !slices.ContainsFunc(d.Status.Members, func(m v1alpha1.MemberStatus) bool { return m.State != state }) {
				return writes
			}
		}
		b.Fatalf("the members did not all get %s", state)
		return 0
	}
	b.ReportMetric(float64(awaitAll(v1alpha1.MemberDone)), "status-writes")
	b.ReportMetric(time.Since(start).Seconds(), "rollout-s")
	b.ReportMetric(float64(requests.Load()), "member-requests")
	b.ReportMetric(float64(len(must(json.Marshal(d))))/1e3, "done-kB")

	must(0, c.Patch(b.Context(), d, client.RawPatch(types.MergePatchType, []byte(`{"spec": {"template": {"version": "v2.0.0"}}}`))))
	awaitAll(v1alpha1.MemberBlocked)
	b.ReportMetric(float64(len(must(json.Marshal(d))))/1e3, "blocked-kB")
	b.ReportMetric(peakMemory(b, process.Process), "peak-RSS-MB")
	hub.kill()
	b.ReportMetric((process.ProcessState.UserTime() + process.ProcessState.SystemTime()).Seconds(), "hub-CPU-s")
	must(0, c.Delete(b.Context(), d))
	must(0, c.DeleteAllOf(b.Context(), &corev1.Secret{}, client.InNamespace(controller.DefaultNamespace), client.HasLabels{v1alpha1.MemberLabel}))
}
