package controller_test

import (
	"context"
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/registry"
)

var crdsToInstall = flag.Int("crds", 500, "how many CRDs BenchmarkInstall installs, ten to an export")

const bareWorkers = 8

// BenchmarkInstall has a process of the controller install the CRDs of [BenchmarkLargeCluster], beside
// a bare client. Each has a new API server, whose CPU time is reported too. Run it with -benchtime=1x.
func BenchmarkInstall(b *testing.B) {
	host := testenv.Registry(b)
	var (
		crds       []*testcrd.CRD
		extensions []*v1alpha1.CrdExtension
	)
	for i := range *crdsToInstall / crdsEach {
		name := fmt.Sprint("api", i)
		source := must(registry.ParseReference("oci://" + host + "/" + name))
		crds = append(crds, publishLarge(b, source, name, 0)...)
		extensions = append(extensions, &v1alpha1.CrdExtension{
			ObjectMeta: metav1.ObjectMeta{Name: name},
			Spec:       v1alpha1.CrdExtensionSpec{Source: source.String(), Version: "v1.0.0"},
		})
	}

	// Each is a benchmark of its own, so that its server is gone before the other starts.
	var bare time.Duration
	b.Run("bare", func(b *testing.B) {
		bare = timeOn(b, func(s *site) func() { return func() { installBare(b, s, crds) } })
	})
	b.Run("controller", func(b *testing.B) {
		took := timeOn(b, func(s *site) func() {
			s.startReplica(b, 0)
			s.Await(b, "crdpm", "get", "leases", "-n=crdpm-system", "-oname")
			return func() { installByController(b, s, extensions) }
		})
		if bare > 0 {
			b.ReportMetric(took.Seconds()/bare.Seconds(), "x-bare")
		}
	})
}

// timeOn times the work that prepare returns for a new site.
func timeOn(b *testing.B, prepare func(*site) func()) time.Duration {
	if b.N > 1 {
		b.Fatal("run it with -benchtime=1x")
	}
	s := newSite(b)
	work := prepare(s)
	time.Sleep(3 * time.Second) // The server finishes what it does in the background.
	before := serverCPU(b, s)
	b.ResetTimer()
	work()
	b.StopTimer()
	b.ReportMetric(serverCPU(b, s)-before, "server-cpu-s")
	return b.Elapsed()
}

func serverCPU(b *testing.B, s *site) (seconds float64) {
	_, value, _ := strings.Cut(s.MustKubectl(b, "", "get", "--raw=/metrics"), "\nprocess_cpu_seconds_total ")
	must(fmt.Sscan(value, &seconds))
	return seconds
}

// installBare dry-runs each CRD, creates it, and watches it until it is established.
func installBare(b *testing.B, s *site, crds []*testcrd.CRD) {
	c := must(apiextensionsclient.NewForConfig(s.Config)).CustomResourceDefinitions()
	must(0, parallel.Each(b.Context(), bareWorkers, crds, func(ctx context.Context, crd *testcrd.CRD) error {
		if _, err := c.Create(ctx, crd, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}}); err != nil {
			return err
		}
		created, err := c.Create(ctx, crd, metav1.CreateOptions{})
		if err != nil {
			return err
		}
		changes, err := c.Watch(ctx, metav1.SingleObject(created.ObjectMeta))
		if err != nil {
			return err
		}
		_, err = watchtools.UntilWithoutRetry(ctx, changes, func(change watch.Event) (bool, error) {
			now, ok := change.Object.(*apiextensionsv1.CustomResourceDefinition)
			return ok && apihelpers.IsCRDConditionTrue(now, apiextensionsv1.Established), nil
		})
		return err
	}))
}

// installByController creates the CrdExtensions, and watches them until all are ready.
func installByController(b *testing.B, s *site, extensions []*v1alpha1.CrdExtension) {
	ctx, cancel := context.WithTimeout(b.Context(), 15*time.Minute)
	defer cancel()
	scheme := runtime.NewScheme()
	must(0, v1alpha1.AddToScheme(scheme))
	c := must(client.NewWithWatch(s.Config, client.Options{Scheme: scheme}))
	changes := must(c.Watch(ctx, &v1alpha1.CrdExtensionList{}, &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}))
	must(0, parallel.Each(ctx, bareWorkers, extensions, func(ctx context.Context, e *v1alpha1.CrdExtension) error { return c.Create(ctx, e) }))
	ready := map[string]bool{}
	must(watchtools.UntilWithoutRetry(ctx, changes, func(change watch.Event) (bool, error) {
		if e, ok := change.Object.(*v1alpha1.CrdExtension); ok && meta.IsStatusConditionTrue(e.Status.Conditions, v1alpha1.ConditionReady) {
			ready[e.Name] = true
		}
		return len(ready) == len(extensions), nil
	}))
}
