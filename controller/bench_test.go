package controller_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// The size of each export in the benchmarks.
const crdsEach, fieldsEach = 10, 50

// BenchmarkLargeCluster has a process of the controller install 50 exports of 10
// CRDs for 5,000 requirements. One operation creates a further requirement that
// is met, and waits until it is ready. Run it with -benchtime=50x.
func BenchmarkLargeCluster(b *testing.B) {
	const exports, requirements = 50, 5000
	s, host, scheme := newSite(b), testenv.Registry(b), runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		b.Fatal(err)
	}
	s.MustKubectl(b, "", "wait", "--for=condition=Established", "crds", "--all")
	c := must(client.NewWithWatch(s.Config, client.Options{Scheme: scheme}))

	var objects []client.Object
	for i := range exports {
		name := fmt.Sprint("api", i)
		source := must(registry.ParseReference("oci://" + host + "/" + name))
		for minor := range 3 {
			publishLarge(b, source, name, minor)
		}
		objects = append(objects, &v1alpha1.CrdExtension{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1alpha1.CrdExtensionSpec{Source: source.String()}})
	}
	requirement := func(i int) *v1alpha1.APIRequirement {
		resource := v1alpha1.RequiredResource{Kind: fmt.Sprint("Kind", i%7), Versions: []string{"v1"}, Fields: []string{fmt.Sprint(".spec.field", i%47)}}
		return &v1alpha1.APIRequirement{
			ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: fmt.Sprint("consumer", i)},
			Spec:       v1alpha1.APIRequirementSpec{Export: fmt.Sprint("api", i%exports), MinVersion: "v1.1.0", Resources: []v1alpha1.RequiredResource{resource}},
		}
	}
	for i := range requirements {
		objects = append(objects, requirement(i))
	}
	if err := parallel.Each(b.Context(), 8, objects, func(ctx context.Context, o client.Object) error { return c.Create(ctx, o) }); err != nil {
		b.Fatal(err)
	}

	start, process := time.Now(), s.startReplica(b, 0)
	for isPending := func(r v1alpha1.APIRequirement) bool { return !isReady(&r) }; ; time.Sleep(5 * time.Second) {
		var list v1alpha1.APIRequirementList
		if err := c.List(b.Context(), &list); err != nil || time.Since(start) > 15*time.Minute {
			b.Fatalf("the requirements are not all ready after %s: %v", time.Since(start), err)
		}
		if !slices.ContainsFunc(list.Items, isPending) {
			break
		}
	}
	settling := time.Since(start)

	var slowest time.Duration
	for i := requirements; b.Loop(); i++ {
		start := time.Now()
		createAndAwait(b, c, requirement(i))
		slowest = max(slowest, time.Since(start))
	}
	b.ReportMetric(float64(slowest.Milliseconds()), "slowest-ms")
	b.ReportMetric(settling.Seconds(), "first-install-s")
	b.ReportMetric(peakMemory(b, process), "peak-RSS-MB")
}

// publishLarge publishes v1.MINOR.0, in which each CRD has one field more than in the release before.
func publishLarge(b *testing.B, source registry.Reference, export string, minor int) (definitions []*testcrd.CRD) {
	var properties []string
	for i := range fieldsEach + minor {
		properties = append(properties, fmt.Sprintf("field%d: {type: string, description: %q}", i, strings.Repeat("What it is for. ", 12)))
	}
	version := testcrd.WithSpec("v1", "{type: object, properties: {"+strings.Join(properties, ", ")+"}}")
	for i := range crdsEach {
		definitions = append(definitions, testcrd.New(export+".example.com", fmt.Sprint("Kind", i), version))
	}
	draft := &registry.Draft{Export: export, Version: must(release.ParseVersion(fmt.Sprintf("v1.%d.0", minor))),
		Channels: map[release.Channel]*bundle.Bundle{release.Standard: testcrd.Bundle(b, definitions...)}}
	must(new(registry.Client).Publish(b.Context(), source, draft, registry.PublishOptions{AllowBreaking: true}))
	return definitions
}

func isReady(r *v1alpha1.APIRequirement) bool {
	return meta.IsStatusConditionTrue(r.Status.Conditions, v1alpha1.ConditionReady)
}

func createAndAwait(b *testing.B, c client.WithWatch, r *v1alpha1.APIRequirement) {
	ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
	defer cancel()
	if err := c.Create(ctx, r); err != nil {
		b.Fatal(err)
	}
	since := &client.ListOptions{Namespace: r.Namespace, Raw: &metav1.ListOptions{ResourceVersion: r.ResourceVersion}}
	changes := must(c.Watch(ctx, &v1alpha1.APIRequirementList{}, since, client.MatchingFields{"metadata.name": r.Name}))
	defer changes.Stop()
	for change := range changes.ResultChan() {
		if now, ok := change.Object.(*v1alpha1.APIRequirement); ok && isReady(now) {
			return
		}
	}
	b.Fatalf("%s did not get ready", r.Name)
}

// peakMemory returns the most that a process has had resident, in MB.
func peakMemory(b *testing.B, process *os.Process) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.Pid))
	if err != nil {
		b.Skip("the peak of memory is read from Linux's /proc: ", err)
	}
	var kibibytes float64
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	must(fmt.Sscan(peak, &kibibytes))
	return kibibytes * 1024 / 1e6
}
