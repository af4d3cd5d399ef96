package controller_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

// convertsBehindGates has a policy stop a conversion, which goes on once that is gone. All along, a client tries a closed gate.
func convertsBehindGates(w *world) {
	for major, field := range map[uint64]string{1: "host", 2: "hostname"} {
		channels := map[release.Channel]*bundle.Bundle{
			release.Standard: testcrd.Bundle(w, w.widgets(field)), release.Experimental: testcrd.Bundle(w, w.widgets(field, "retry")),
		}
		draft := &registry.Draft{Export: w.export, Version: release.NewVersion(major, 0, 0), Channels: channels}
		must(new(registry.Client).Publish(w.Context(), w.source, draft, registry.PublishOptions{}))
	}
	widgets := dynamic.NewForConfigOrDie(w.server.Config).Resource(schema.GroupVersionResource{Group: w.group, Version: "v1", Resource: "widgets"}).Namespace("default")
	create := func(name, field string, dryRun ...string) error {
		_, err := widgets.Create(w.Context(), &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": w.group + "/v1", "kind": "Widget", "metadata": map[string]any{"name": name}, "spec": map[string]any{field: name},
		}}, metav1.CreateOptions{DryRun: dryRun})
		return err
	}
	wantObjects := func(want string) {
		w.Helper()
		backups := w.kubectl("", "get", "secrets", "-n", controller.DefaultNamespace, "-l", "crdpm.dev/backup", "-oname")
		if got := fmt.Sprint(w.kubectl("", "get", "widgets."+w.group, "-o=jsonpath={.items[*].spec}"), " ", len(strings.Fields(backups))); got != want {
			w.Errorf("the objects, and how many backups: got %s, want %s", got, want)
		}
	}

	const closed = "channel: experimental, featureGates: {Experimental: false}, "
	w.extend(closed + "version: v1.0.0")
	w.awaitExtension("v1.0.0 Ready=True")
	must(0, create("a", "host"))
	must(0, create("b", "host"))
	for create("gated", "retry", metav1.DryRunAll) == nil {
		time.Sleep(50 * time.Millisecond) // The gates' policy takes a moment to have effect.
	}
	var client sync.WaitGroup
	ctx, stop := context.WithCancel(w.Context())
	client.Go(func() {
		for ; ctx.Err() == nil && create("gated", "retry") != nil; time.Sleep(50 * time.Millisecond) {
		}
	})
	defer client.Wait()
	defer stop()

	remove := w.server.Require(w, w.group, "object.metadata.name != 'b' || !has(object.spec.hostname)")
	w.extend(closed + "version: v2.0.0, conversions: [{crd: widgets." + w.group + ", from: v1, to: v1, rules: [{from: .spec.host, to: .spec.hostname}]}]")
	w.awaitExtension("v1.0.0 Ready=False Stalled=True Held")
	w.awaitExtension("default/b (widgets." + w.group + ` "b" is forbidden: ValidatingAdmissionPolicy '` + w.group)
	wantObjects(`{"host":"a"} {"host":"b"} 1`)
	must(0, create("c", "host"))

	remove()
	w.awaitExtension("v2.0.0 Ready=True")
	wantObjects(`{"hostname":"a"} {"hostname":"b"} {"hostname":"c"} 1`)
}
