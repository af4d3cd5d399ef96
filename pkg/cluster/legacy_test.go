package cluster_test

import (
	"encoding/json"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// leaveLegacy stores the CRD of Widgets as Kubernetes 1.15 did, given the further fields of its spec. No API takes that today.
func (w *world) leaveLegacy(spec string) {
	w.server.Store(w, "/registry/apiextensions.k8s.io/customresourcedefinitions/"+w.name("Widget"), must(yaml.YAMLToJSON(fmt.Appendf(nil,
		`{apiVersion: apiextensions.k8s.io/v1beta1, kind: CustomResourceDefinition, status: {storedVersions: [v1]},
		metadata: {name: %s, uid: %s, generation: 1, creationTimestamp: "2019-07-01T00:00:00Z"},
		spec: {group: %s, scope: Namespaced, names: {kind: Widget, plural: widgets, shortNames: [wd]}, preserveUnknownFields: true, version: v1, %s}}`,
		w.name("Widget"), uuid.NewUUID(), w.group, spec))))
	w.server.Await(w, "No resources found", "get", w.name("Widget"))
}

func TestACRDThatPrunesNothing(t *testing.T) {
	const assumed = ", assumeInstalled: {version: v1.0.0}"
	published := testcrd.WithRoot("v1", `{type: object, properties: {status: {type: object},
		spec: {type: object, properties: {a: {type: string}, b: {type: string, default: x}}}}}`)
	tests := map[string]func(*world){"is known by its spec": identifiesLegacy, "keeps what a dropped version stores": keepsLegacyVersion}
	for name, legacy := range map[string]string{
		"without a schema":           "",
		"with a structural schema":   "validation: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {a: {type: string}}}}}}",
		"with a schema of no types":  "validation: {openAPIV3Schema: {properties: {spec: {properties: {a: {minLength: 1}}}, status: {}}}}",
		"with no schema of a status": "validation: {openAPIV3Schema: {properties: {spec: {required: [a]}}}}",
	} {
		tests[name] = func(w *world) {
			w.publish("v1.0.0", w.crd("Widget", published))
			w.leaveLegacy("subresources: {status: {}}, " + legacy)
			w.create("v1", "clean", "spec: {a: x}")

			// An object that turns up late makes the run raise its fence, and lift it again.
			plan := must(w.run(w.Context(), w.objects("adopt: true"+assumed), func(plan *cluster.Plan) {
				if plan.OK() {
					w.create("v1", "odd", "spec: {a: x, typo: x}")
				}
			}))
			want(w, "findings", fmt.Sprint(findingsOf(plan), plan.OK()), "[Pruned .spec.typo] false")
			want(w, "the flag while that blocks", w.live("Widget").Spec.PreserveUnknownFields, "true")
			w.awaitUnfenced()

			w.drain = 1
			var refusals []bool
			ctx := cluster.WithProgress(w.Context(), func(p cluster.Progress) {
				if p.Task == cluster.Drain && p.Finished {
					for _, subresource := range [][]string{nil, {"status"}} {
						_, err := w.widgets("v1").Patch(w.Context(), "clean", types.MergePatchType, []byte(`{"extra":1,"status":{"extra":1}}`),
							metav1.PatchOptions{}, subresource...)
						refusals = append(refusals, apierrors.IsInvalid(err))
					}
				}
			})
			must(w.run(ctx, w.objects("adopt: true, "+w.accepting(".spec.typo")+assumed), func(*cluster.Plan) {}))
			want(w, "refused by the fence", refusals, "[true true]")
			want(w, "the flag", w.live("Widget").Spec.PreserveUnknownFields, "false")
			w.wantText(w.backedUp(), "typo: x")
			want(w, "anything left to do", w.apply("").Pending(), "false")
		}
	}
	onOneServer(t, tests)
}

func identifiesLegacy(w *world) {
	for version, fields := range map[string][]string{"v1.0.0": nil, "v1.1.0": {"size"}} {
		crd := w.simple("Widget", fields...)
		crd.Spec.Names.ShortNames = []string{"wd"}
		w.publish(version, crd)
	}
	w.leaveLegacy("validation: " + string(must(json.Marshal(testcrd.Version("v1", "size").Schema))))
	w.create("v1", "a", "spec: {size: s}")
	want(w, "steps", stepsOf(w.apply("adopt: true")), "[Update widgets v1.1.0]")
	want(w, "the flag", w.live("Widget").Spec.PreserveUnknownFields, "false")
}

func keepsLegacyVersion(w *world) {
	w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v2", "size")))
	w.leaveLegacy("validation: {openAPIV3Schema: {properties: {spec: {}}}}")
	w.create("v1", "a", "spec: {size: s}")
	want(w, "findings", findingsOf(w.apply("adopt: true, assumeInstalled: {version: v1.0.0}")), "[]")
	want(w, "etcd", w.stored(), `[a v2 {"size":"s"} v2]`)
}

func TestManagersOfAVersionThatWasRemovedByHand(t *testing.T) {
	mends := func(release string, before func(*world)) func(*world) {
		return func(w *world) {
			w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1", "a", "b"), testcrd.Version("v1beta1", "a", "b")))
			w.publish("v2.0.0", w.simple("Widget", "a", "b"))
			before(w)
			apply := func(version, content string) error {
				_, err := w.widgets(version).Apply(w.Context(), "a", w.widget(version, "a", content), metav1.ApplyOptions{FieldManager: "gitops"})
				return err
			}
			must(0, apply("v1beta1", "spec: {a: x}"))
			must(w.widgets("v1beta1").Patch(w.Context(), "a", types.MergePatchType, []byte(`{"metadata":{"labels":{"a":"b"}}}`), metav1.PatchOptions{}))
			w.create("v1", "sound", "spec: {a: x}")
			w.byHand(w.simple("Widget", "a", "b"))
			w.server.Await(w, "could not find", "get", "--raw", "/apis/"+w.group+"/v1beta1/widgets")
			if apply("v1", "spec: {b: x}") == nil {
				w.Fatal("server-side apply works with a manager of a version that is gone")
			}

			plan := w.apply("adopt: true, " + release)
			if len(plan.Migrations) != 1 || !plan.Migrations[0].Done || plan.Migrations[0].Objects != 1 {
				w.Errorf("migrations: %+v", plan.Migrations)
			}
			want(w, "the error of an apply", apply("v1", "spec: {b: x}"), "<nil>")
			w.wantText(fmt.Sprint(w.stored()), `a v1 {"b":"x"} v1 v1`)
			want(w, "anything left to do", w.apply("").Pending(), "false")
		}
	}
	byHand := func(w *world) {
		w.byHand(w.crd("Widget", testcrd.Version("v1", "a", "b"), testcrd.Version("v1beta1", "a", "b")))
	}
	onOneServer(t, map[string]func(*world){
		"before an adoption": mends("", byHand),
		"in a managed CRD":   mends("", func(w *world) { w.apply("version: v1.0.0") }),
		"in a CRD that the release dropped": mends("version: v3.0.0", func(w *world) {
			w.publish("v3.0.0", w.simple("Gadget"))
			w.byHand(w.simple("Gadget"))
			byHand(w)
		}),
	})
}
