package cluster_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/cluster"
)

func TestBridge(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"checks the owner's rules":        checksOwnRules,
		"dates the owner's rules":         datesOwnRules,
		"carries every kind of value":     carriesEveryValue,
		"carries a default never stored":  carriesUnstoredDefault,
		"moves into the status":           func(w *world) { movesBetween(w, "spec", "status") },
		"moves out of the status":         func(w *world) { movesBetween(w, "status", "spec") },
		"swaps status and spec":           swapsStatusAndSpec,
		"adopts and converts several":     adoptsAndConverts,
		"passes several versions at once": passesSeveralVersions,
	})
}

func (w *world) converting(version, rules string) string {
	return fmt.Sprintf("version: %s, conversions: [{crd: %s, from: v1alpha1, to: v1, rules: [%s]}]", version, w.name("Widget"), rules)
}

func checksOwnRules(w *world) {
	upgrade := w.withFieldsToMove()
	plan := w.apply(strings.Replace(upgrade, "from: .spec.target,", "from: .spec.traget,", 1))
	w.wantRefused(plan, "[NotAllowed]")
	w.wantText(plan.Findings[0].Message, "has no .spec.traget; did you mean .spec.target?")

	_, err := w.try(strings.Replace(upgrade, "widgets.", "widget.", 1))
	want(w, "a wrong name is invalid", errors.Is(err, cluster.ErrInvalid), "true")
	w.wantText(fmt.Sprint(err), "did you mean "+w.name("Widget"))
}

// Nothing in the schemas tells when a rescale within one API version is due.
func datesOwnRules(w *world) {
	widget := w.crd("Widget", withStatus("v1", "size: {type: integer}"))
	rescale := func(version, factor string) string {
		return strings.Replace(w.converting(version, "{from: .spec.size, to: .spec.size, value: self * "+factor+"}"), "v1alpha1", "v1", 1)
	}
	w.publish("v1.0.0", widget)
	w.publish("v1.1.0", widget)
	w.terms.Conversions = must(convert.Parse(w.objects(rescale("v2.0.0", "1000")).Extensions[0].Spec.Conversions))
	w.publish("v2.0.0", widget)
	w.publish("v2.1.0", widget)
	w.terms.Conversions[0].Rules[0].Value = "self * 10"
	w.publish("v3.0.0", widget)
	w.apply("version: v1.0.0")
	w.create("v1", "a", "spec: {size: 1}")

	want(w, "with no release to go by", findingsOf(w.apply(rescale("v1.1.0", "1024"))), "[NotAllowed]")
	for _, version := range []string{"v2.0.0", "v2.1.0"} {
		want(w, "findings", findingsOf(w.apply(rescale(version, "1024"))), "[]")
		want(w, "the object at "+version, w.contents("v1")["a"], `{"spec":{"size":1024}}`)
	}
	w.apply(rescale("v3.0.0", "2"))
	want(w, "the object after the publisher's second move", w.contents("v1")["a"], `{"spec":{"size":2048}}`)
}

func carriesEveryValue(w *world) {
	const spec = `{type: object, properties: {%s: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true},
		%s: {x-kubernetes-int-or-string: true}, %s: {type: string, nullable: true},
		by: {type: object, additionalProperties: {type: object, properties: {%s: {type: integer}}}}}}`
	w.publish("v1.0.0", w.crd("Widget", testcrd.WithSpec("v1alpha1", fmt.Sprintf(spec, "a", "b", "c", "d"))))
	w.publish("v2.0.0", w.crd("Widget", testcrd.WithSpec("v1", fmt.Sprintf(spec, "e", "f", "g", "h"))))
	w.apply("version: v1.0.0")
	w.create("v1alpha1", "a", "spec: {a: {apiVersion: v1, kind: Pod, metadata: {name: p}, odd: 1}, b: 50%, c: null, by: {k: {d: 9007199254740993}}}")
	w.create("v1alpha1", "going", "spec: {b: 5}")
	must(w.widgets("v1alpha1").Patch(w.Context(), "going", types.MergePatchType, []byte(`{"metadata":{"finalizers":["example.com/keep"]}}`), metav1.PatchOptions{}))
	must(0, w.widgets("v1alpha1").Delete(w.Context(), "going", metav1.DeleteOptions{}))
	w.apply(w.converting("v2.0.0", "{from: .spec.a, to: .spec.e}, {from: .spec.b, to: .spec.f}, {from: .spec.c, to: .spec.g}, {from: .spec.by.*.d, to: .spec.by.*.h}"))
	want(w, "etcd", w.stored(), `[a v1 {"by":{"k":{"h":9007199254740993}},"e":{"apiVersion":"v1","kind":"Pod","metadata":{"name":"p"},"odd":1},"f":"50%","g":null} v1 going v1 {"f":5} v1]`)
}

func carriesUnstoredDefault(w *world) {
	w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1alpha1", "a")))
	w.publish("v1.1.0", w.crd("Widget", testcrd.WithSpec("v1alpha1", "{type: object, properties: {a: {type: string, default: old}}}")))
	w.publish("v2.0.0", w.crd("Widget", testcrd.WithSpec("v1", "{type: object, properties: {b: {type: string, default: new}}}")))
	w.apply("version: v1.0.0")
	w.create("v1alpha1", "a", "spec: {}")
	w.apply("version: v1.1.0")
	w.apply(w.converting("v2.0.0", "{from: .spec.a, to: .spec.b}"))
	w.wantText(w.stored()[0], `a v1 {"b":"old"}`)
}

func movesBetween(w *world, from, to string) {
	version := func(name string, fields map[string]string) apiextensionsv1.CustomResourceDefinitionVersion {
		const part = "{type: object, properties: {stays: {type: string}, %s: {type: string}}}"
		v := testcrd.WithRoot(name, fmt.Sprintf("{type: object, properties: {spec: "+part+", status: "+part+"}}", fields["spec"], fields["status"]))
		v.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
		return v
	}
	w.publish("v1.0.0", w.crd("Widget", version("v1alpha1", map[string]string{from: "a", to: "other"})))
	w.publish("v2.0.0", w.crd("Widget", version("v1", map[string]string{from: "other", to: "b"})))
	w.apply("version: v1.0.0")
	w.create("v1alpha1", "a", "spec: {}")
	for _, subresource := range []string{"", "status"} {
		must(w.widgets("v1alpha1").Patch(w.Context(), "a", types.MergePatchType, []byte(`{"`+from+`":{"a":"x"}}`), metav1.PatchOptions{}, strings.Fields(subresource)...))
	}
	w.apply(w.converting("v2.0.0", fmt.Sprintf("{from: .%s.a, to: .%s.b}", from, to)))
	stored := w.server.Stored(w, w.group, "widgets")["a"].Object
	want(w, "etcd", string(must(json.Marshal([]any{stored[from], stored[to]}))), `[null,{"b":"x"}]`)
}

func swapsStatusAndSpec(w *world) {
	upgrade := w.between("a: {type: string}", "a: {type: string}", "{from: .spec.a, to: .spec.b}, {from: .status.a, to: .spec.a}, {from: .spec.b, to: .status.a}")
	w.create("v1alpha1", "a", "spec: {a: wanted}")
	must(0, w.patch("v1alpha1", "a", `{"status":{"a":"seen"}}`, "status"))
	w.apply(upgrade)
	want(w, "the object", w.contents("v1"), `map[a:{"spec":{"a":"seen"},"status":{"a":"wanted"}}]`)
}

func adoptsAndConverts(w *world) {
	crds := func(version, field string) []*testcrd.CRD {
		return []*testcrd.CRD{w.crd("Widget", testcrd.Version(version, field)), w.crd("Gadget", testcrd.Version(version, field))}
	}
	w.publish("v1.0.0", crds("v1alpha1", "a")...)
	w.publish("v2.0.0", crds("v1", "b")...)
	w.byHand(crds("v1alpha1", "a")...)
	w.create("v1alpha1", "a", "spec: {a: x}")
	w.kubectl("---\n{apiVersion: "+w.group+"/v1alpha1, kind: Gadget, metadata: {name: g}, spec: {a: z}}", "create", "-f-")
	const conversion = "{crd: %s, from: v1alpha1, to: v1, rules: [{from: .spec.a, to: .spec.b}]}"
	plan := w.apply(fmt.Sprintf("version: v2.0.0, adopt: true, conversions: ["+conversion+", "+conversion+"]", w.name("Widget"), w.name("Gadget")))
	want(w, "the plan", fmt.Sprint(plan.OK(), len(plan.Backups)), "true 2")
	want(w, "etcd", fmt.Sprint(w.stored(), w.server.Stored(w, w.group, "gadgets")["g"].Object["spec"]), `[a v1 {"b":"x"} v1] map[b:z]`)
}

func passesSeveralVersions(w *world) {
	w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1alpha1", "a")))
	w.publish("v2.0.0", w.crd("Widget", testcrd.Version("v1beta1", "b")))
	w.publish("v3.0.0", w.crd("Widget", testcrd.Version("v1", "c")))
	w.apply("version: v1.0.0")
	w.create("v1alpha1", "a", "spec: {a: x}")
	const conversion = "{crd: %s, from: %s, to: %s, rules: [{from: .spec.%s, to: .spec.%s, value: self + '!'}]}"
	w.apply(fmt.Sprintf("version: v3.0.0, conversions: ["+conversion+", "+conversion+"]", w.name("Widget"), "v1alpha1", "v1beta1", "a", "b", w.name("Widget"), "v1beta1", "v1", "b", "c"))
	want(w, "etcd", w.stored(), `[a v1 {"c":"x!!"} v1]`)
}
