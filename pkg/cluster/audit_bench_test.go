package cluster_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"

	"github.com/crdpm/crdpm/internal/parallel"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// BenchmarkAudit audits 500 CRDs with 20 objects each, beside a bare client that lists the metadata of the CRDs and then of each one's
// objects: in turn, and as many at once as the audit does.
func BenchmarkAudit(b *testing.B) {
	const (
		crds, each = 500, 20
		object     = `{"apiVersion":"%s/v1","kind":"%s","metadata":{"name":"o%d","namespace":"default","uid":"%036[3]d","generation":1,` +
			`"creationTimestamp":"2025-01-01T00:00:00Z","managedFields":[{"manager":"kubectl","operation":"Apply","apiVersion":"%[1]s/v1",` +
			`"fieldsType":"FieldsV1","fieldsV1":{"f:spec":{"f:f0":{}}}}]},"spec":{"f0":"%[4]s"}}`
	)
	server := testenv.KubeAPIServer(b)
	etcd := must(clientv3.New(clientv3.Config{Endpoints: []string{server.EtcdEndpoint()}, Logger: zap.NewNop()}))
	defer etcd.Close()
	fields := make([]string, 50)
	for i := range fields {
		fields[i] = fmt.Sprint("f", i)
	}
	definitions := apiextensionsclient.NewForConfigOrDie(server.Config).CustomResourceDefinitions()
	for i := range crds {
		crd := testcrd.New(fmt.Sprintf("g%d.test", i/10), fmt.Sprintf("Kind%d", i), testcrd.Version("v1", fields...))
		must(definitions.Create(b.Context(), crd, metav1.CreateOptions{}))
		var puts []clientv3.Op
		for n := range each {
			key := fmt.Sprintf("/registry/%s/%s/default/o%d", crd.Spec.Group, crd.Spec.Names.Plural, n)
			puts = append(puts, clientv3.OpPut(key, fmt.Sprintf(object, crd.Spec.Group, crd.Spec.Names.Kind, n, strings.Repeat("x", 640))))
		}
		must(etcd.Txn(b.Context()).Then(puts...).Commit())
	}
	for _, crd := range must(definitions.List(b.Context(), metav1.ListOptions{})).Items {
		server.AwaitCRD(b, "True", crd.Name, `{.status.conditions[?(@.type=="Established")].status}`)
	}

	bare := func(atOnce int) {
		client := metadata.NewForConfigOrDie(server.Config)
		all := must(client.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")).List(b.Context(), metav1.ListOptions{}))
		must(0, parallel.Each(b.Context(), atOnce, all.Items, func(ctx context.Context, crd metav1.PartialObjectMetadata) error {
			plural, group, _ := strings.Cut(crd.Name, ".")
			_, err := client.Resource(schema.GroupVersionResource{Group: group, Version: "v1", Resource: plural}).List(ctx, metav1.ListOptions{Limit: 500})
			return err
		}))
	}
	audit := func() {
		report, objects := must(must(cluster.New(server.Config, cluster.Options{})).Audit(b.Context())), 0
		for _, api := range report.APIs {
			for _, row := range api.CRDs {
				objects += *row.Objects
			}
		}
		if objects != crds*each || len(report.Risks)+len(report.Gaps) > 0 {
			b.Fatalf("it finds %d objects, the risks %v and the gaps %v", objects, report.Risks, report.Gaps)
		}
	}
	bare(8) // The server sets each kind up on its first request.
	audit()
	var times, inTurn, atOnce, peaks []float64
	for b.Loop() {
		inTurn, atOnce = append(inTurn, timed(func() { bare(1) }).Seconds()), append(atOnce, timed(func() { bare(8) }).Seconds())
		times, peaks = append(times, timed(audit).Seconds()), append(peaks, peakHeap(audit))
	}
	b.ReportMetric(median(times), "s")
	b.ReportMetric(median(times)/median(inTurn), "x-bare-lists")
	b.ReportMetric(median(times)/median(atOnce), "x-bare-lists-8-at-once")
	b.ReportMetric(median(peaks), "peak-heap-MB")
}
