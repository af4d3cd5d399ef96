package cluster_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/registry"
)

func TestConversions(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"move fields to a new version":     movesToNewVersion,
		"block before any write":           blocksBeforeConverting,
		"run once for each release":        convertsOncePerRelease,
		"end a version that would lose":    endsLossyVersion,
		"survive a kill after every write": survivesEveryKill,
		"lose no racing write":             losesNoWriteToConversion,
		"need a controller to serve old":   needsControllerToServeOld,
	})
}

const (
	oldSpec = `{type: object, required: [target], properties: {mode: {type: string, default: old},
		target: {type: object, properties: {name: {type: string}, namespace: {type: string}}},
		ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [num], items: {type: object, required: [num], properties: {num: {type: integer}}}}}}`
	newSpec = `{type: object, required: [targets], properties: {
		targets: {type: array, items: {type: object, properties: {name: {type: string}}}},
		ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [port], items: {type: object, required: [port], properties: {port: {type: integer}}}}}}`
	moves = `rules: [{from: .spec.target, to: .spec.targets, value: "[self]", reverse: "self[0]"}, {from: ".spec.ports[].num", to: ".spec.ports[].port"}]`
)

// withFieldsToMove installs v1.0.0, and returns the spec that leads to v2.0.0.
func (w *world) withFieldsToMove(more ...apiextensionsv1.CustomResourceDefinitionVersion) string {
	w.publish("v1.0.0", w.crd("Widget", testcrd.WithSpec("v1alpha1", oldSpec)))
	w.publish("v2.0.0", w.crd("Widget", append([]apiextensionsv1.CustomResourceDefinitionVersion{testcrd.WithSpec("v1", newSpec)}, more...)...))
	w.apply("version: v1.0.0")
	return fmt.Sprintf("version: v2.0.0, conversions: [{crd: %s, from: v1alpha1, to: v1, %s}]", w.name("Widget"), moves)
}

// declaring has the releases that follow declare rules within v1.
func (w *world) declaring(rules ...string) {
	var declared []v1alpha1.Conversion
	for _, r := range rules {
		declared = append(declared, v1alpha1.Conversion{CRD: w.name("Widget"), From: "v1", To: "v1"})
		must(0, yaml.Unmarshal([]byte(r), &declared[len(declared)-1].Rules))
	}
	w.terms.Conversions = must(convert.Parse(declared))
}

func movesToNewVersion(w *world) {
	upgrade := w.withFieldsToMove()
	gitops := metav1.ApplyOptions{FieldManager: "gitops"}
	before := must(w.widgets("v1alpha1").Apply(w.Context(), "a", w.widget("v1alpha1", "a", "spec: {target: {name: x}, ports: [{num: 80}]}"), gitops))

	plan := w.apply(upgrade)
	want(w, "the example", plan.Steps[0].Conversion.After["spec"], "map[mode:old ports:[map[port:80]] targets:[map[name:x]]]")
	want(w, "etcd", w.stored(), `[a v1 {"ports":[{"port":80}],"targets":[{"name":"x"}]} v1]`)
	w.wantText(w.backedUp(), "num: 80")
	after := must(w.widgets("v1").Apply(w.Context(), "a", w.widget("v1", "a", "spec: {targets: [{name: z}]}"), gitops))
	want(w, "after its manager's next apply", fmt.Sprint(after.GetUID() == before.GetUID(), after.Object["spec"]), "true map[targets:[map[name:z]]]")
	want(w, "anything left to do", w.apply(upgrade).Pending(), "false")
}

func blocksBeforeConverting(w *world) {
	upgrade := w.withFieldsToMove()
	w.create("v1alpha1", "a", "spec: {target: {name: x, namespace: far}}")
	plan := w.apply(upgrade)
	w.wantRefused(plan, "[Pruned .spec.targets[].namespace]")
	w.wantText(plan.Findings[0].Message, "default/a")

	plan = w.apply(strings.Replace(upgrade, "[self]", "[self.missing]", 1) + ", " + w.accepting(".spec"))
	w.wantRefused(plan, "[Unconvertible .spec.target]")
	w.wantText(plan.Findings[0].Message, "no such key: missing): default/a")

	w.apply(upgrade + ", " + w.accepting(".spec.targets[].namespace"))
	want(w, "etcd", w.stored(), `[a v1 {"targets":[{"name":"x"}]} v1]`)
	w.wantText(w.backedUp(), "namespace: far")
}

func convertsOncePerRelease(w *world) {
	const double, rename = "[{from: .spec.a, to: .spec.a, value: self + self}]", "[{from: .spec.a, to: .spec.b}]"
	w.publish("v1.0.0", w.simple("Widget", "a"))
	w.declaring(double)
	w.publish("v1.1.0", w.simple("Widget", "a"))
	w.publish("v1.2.0", w.simple("Widget", "a", "c"))
	w.declaring(rename)
	w.publish("v1.3.0", w.simple("Widget", "b", "c"))
	w.declaring("[{from: .spec.b, to: .spec.c}]")
	w.publish("v1.4.0", w.simple("Widget", "c"))
	w.apply("version: v1.0.0")
	w.create("v1", "one", "spec: {a: x}")
	w.apply("version: v1.1.0")
	w.apply("version: v1.2.0")
	want(w, "etcd", w.stored(), `[one v1 {"a":"xx"} v1]`)

	// Until the server has taken up the new schema, it prunes the field.
	w.server.Await(w, `"c":"z"`, "patch", "--dry-run=server", w.name("Widget"), "one", "--type=merge", `-p={"spec":{"c":"z"}}`, "-o=jsonpath={.spec}")
	w.create("v1", "both", "spec: {a: x, c: z}")
	w.wantRefused(w.apply("version: v1.4.0"), "[Unconvertible .spec.b]")
	must(0, w.widgets("v1").Delete(w.Context(), "both", metav1.DeleteOptions{}))
	w.apply("version: v1.4.0")
	want(w, "etcd", w.stored(), `[one v1 {"c":"xx"} v1]`)
}

func endsLossyVersion(w *world) {
	upgrade := w.withFieldsToMove(testcrd.WithSpec("v1alpha1", oldSpec))
	w.create("v1alpha1", "a", "spec: {target: {name: x}}")
	want(w, "held by a client of the old version", len(w.apply(upgrade, "resources: [{kind: Widget, versions: [v1alpha1]}]").Held), "1")
	want(w, "served", w.apply(upgrade).OK() && !w.live("Widget").Spec.Versions[1].Served, "true")
	want(w, "etcd", w.stored(), `[a v1 {"targets":[{"name":"x"}]} v1]`)
	want(w, "anything left to do", w.apply(upgrade).Pending(), "false")
}

// These rules would do harm if they met an object twice, and they take two writes for each.
func survivesEveryKill(w *world) {
	version := func(name, typ string) apiextensionsv1.CustomResourceDefinitionVersion {
		part := "{type: object, properties: {size: {type: " + typ + "}}}"
		v := testcrd.WithRoot(name, "{type: object, properties: {spec: "+part+", status: "+part+"}}")
		v.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
		return v
	}
	// Each world is killed four writes later than the one before, until one is not killed at all.
	var runs sync.WaitGroup
	for _, first := range testenv.Sample(w, 1, []int32{1, 2, 3, 4}) {
		runs.Go(func() {
			for allowed, finished := first, false; !finished && !w.Failed(); allowed += 4 {
				w := newWorld(w, w.server)
				w.publish("v1.0.0", w.crd("Widget", version("v1alpha1", "string")))
				w.publish("v2.0.0", w.crd("Widget", version("v1", "integer")))
				w.apply("version: v1.0.0")
				w.create("v1alpha1", "a", "spec: {size: '1'}")
				must(w.widgets("v1alpha1").Patch(w.Context(), "a", types.MergePatchType, []byte(`{"status":{"size":"2"}}`), metav1.PatchOptions{}, "status"))
				upgrade := fmt.Sprintf("version: v2.0.0, conversions: [{crd: %s, from: v1alpha1, to: v1, rules: ["+
					"{from: .spec.size, to: .spec.size, value: int(self) * 10}, {from: .status.size, to: .status.size, value: int(self) * 10}]}]", w.name("Widget"))
				w.intercept = func(*http.Request) error {
					if w.writes.Load() > allowed {
						return errors.New("killed")
					}
					return nil
				}
				_, err := w.try(upgrade)
				finished, w.intercept = err == nil, nil
				w.apply(upgrade)

				what := fmt.Sprint("killed after ", allowed, " writes")
				a := must(w.widgets("v1").Get(w.Context(), "a", metav1.GetOptions{}))
				want(w, what, fmt.Sprint(w.stored(), a.Object["status"], a.GetAnnotations()), `[a v1 {"size":10} v1 v1] map[size:20] map[]`)
				want(w, what+", the CRD", fmt.Sprint(len(w.live("Widget").Annotations), w.live("Widget").Status.StoredVersions, w.apply(upgrade).Pending()), "5 [v1] false")
			}
		})
	}
	runs.Wait()
}

func losesNoWriteToConversion(w *world) {
	upgrade := w.withFieldsToMove()
	w.create("v1alpha1", "w", "spec: {target: {name: w}}")
	acknowledged, n := []string{`w v1 {"targets":[{"name":"w"}]} v1`}, 0
	var mu sync.Mutex
	w.intercept = func(*http.Request) error {
		mu.Lock()
		defer mu.Unlock()
		n++
		name := fmt.Sprint("w", n)
		if _, err := w.widgets("v1alpha1").Create(w.Context(), w.widget("v1alpha1", name, "spec: {target: {name: "+name+"}}"), metav1.CreateOptions{}); err == nil {
			acknowledged = append(acknowledged, fmt.Sprintf(`%s v1 {"targets":[{"name":%[1]q}]} v1`, name))
		}
		return nil
	}
	w.apply(upgrade)
	slices.Sort(acknowledged)
	want(w, "etcd", w.stored(), fmt.Sprint(acknowledged))
}

func needsControllerToServeOld(w *world) {
	upgrade := strings.Replace(w.withFieldsToMove(), "rules:", "serveOld: true, rules:", 1)
	plan := w.apply(upgrade)
	w.wantRefused(plan, "[NotAllowed]")
	w.wantText(plan.Held[0].Message, "needs the controller")

	objects := w.objects(upgrade, "resources: [{kind: Widget, versions: [v1alpha1], fields: [.spec.target]}]")
	want(w, "the old version counts as served", must(cluster.Solve(w.Context(), new(registry.Client), objects, cluster.Assumptions{})).OK(), "true")
}
