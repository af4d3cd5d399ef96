package cluster_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

func TestApply(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"marks a CRD and then leaves it alone":     marksAndLeavesAlone,
		"keeps what a release drops":               keepsWhatIsDropped,
		"takes each hop":                           takesEachHop,
		"changes channel within a version":         changesChannel,
		"finishes a run that was cut off":          finishesWhatWasCutOff,
		"repairs drift":                            repairsDrift,
		"takes a release installed by hand":        takesNewerAsFloor,
		"writes over nothing that it did not see":  writesOverNothingUnseen,
		"keeps a caBundle until the webhook goes":  keepsCABundle,
		"refuses a tag that moved":                 refusesMovedTag,
		"refuses marks that it cannot understand":  refusesDamagedMarks,
		"keeps what the registry no longer offers": keepsWhatRegistryLost,
	})
}

func marksAndLeavesAlone(w *world) {
	widgets := w.simple("Widget", "size")
	widgets.Labels = map[string]string{"team": "a"}
	widgets.Annotations = map[string]string{"docs": "b"}
	w.publish("v1.0.0", widgets)
	plan := w.apply("", "minVersion: v1.0.0")

	live := w.live("Widget")
	want(w, "labels", live.Labels, "map[crdpm.dev/export:"+w.export+" crdpm.dev/guard:true team:a]")
	want(w, "annotations", live.Annotations, "map[crdpm.dev/channel:standard crdpm.dev/digest:"+plan.Selected[0].Digest+
		" crdpm.dev/format:1 crdpm.dev/revision:1 crdpm.dev/version:v1.0.0 docs:b]")
	want(w, "owners and finalizers", len(live.OwnerReferences)+len(live.Finalizers), "0")
	w.kubectl("", "get", "widgets."+w.group)

	want(w, "steps of a second run", stepsOf(w.apply("")), "[]")
	want(w, "its writes", w.writes.Load(), "0")
}

func keepsWhatIsDropped(w *world) {
	w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1beta1", "size")), w.simple("Gadget"), w.simple("Gizmo"))
	w.publish("v2.0.0", w.simple("Widget", "size"), w.simple("Gizmo"))
	w.apply("version: v1.0.0")
	w.kubectl("apiVersion: "+w.group+"/v1beta1\nkind: Widget\nmetadata: {name: a}\nspec: {size: large}", "create", "-f", "-")
	gadgets := w.live("Gadget")

	plan := w.apply("version: v2.0.0")
	want(w, "steps", stepsOf(plan), "[Mark gizmos v2.0.0 Update widgets v2.0.0]")
	want(w, "retained", plan.Retained[0].CRD, gadgets.Name)
	want(w, "the retained CRD", w.live("Gadget").ResourceVersion, gadgets.ResourceVersion)
	kept := w.live("Widget").Spec.Versions[1]
	want(w, "the kept version", fmt.Sprint(kept.Name, " ", kept.Served, kept.Storage), "v1beta1 false false")
	want(w, "the object", w.kubectl("", "get", "widgets.v1."+w.group, "a", "-o=jsonpath={.spec.size}"), "large")
	want(w, "steps of a second run", stepsOf(w.apply("")), "[]")
}

func takesEachHop(w *world) {
	w.publish("v1.0.0", w.simple("Widget"), w.simple("Gadget"))
	w.publish("v2.0.0", w.simple("Widget", "size"))
	plan := w.apply("", "resources: [{kind: Gadget}]", "minVersion: v2.0.0")
	want(w, "steps", stepsOf(plan), "[Create gadgets v1.0.0 Create widgets v1.0.0 Update widgets v2.0.0]")
	want(w, "all satisfied", plan.OK(), "true")
	w.wantAt("v2.0.0", "Widget")
}

func changesChannel(w *world) {
	w.publishChannels("v1.0.0", map[release.Channel]*bundle.Bundle{
		release.Standard:     testcrd.Bundle(w, w.simple("Widget")),
		release.Experimental: testcrd.Bundle(w, w.simple("Widget", "novelty"), w.simple("Gadget")),
	})
	for _, channel := range []string{"experimental", "standard", "experimental"} {
		w.apply("version: v1.0.0, channel: " + channel)
		again := w.apply("")
		want(w, "the installed channel", again.Selected[0].Channel, channel)
		want(w, "steps of a second run", stepsOf(again), "[]")
	}

	w.apply("channel: standard")
	w.byHand(w.simple("Widget", "novelty"))
	want(w, "the channel that was installed by hand", w.apply("").Selected[0].Channel, "experimental")
}

func finishesWhatWasCutOff(w *world) {
	w.publish("v1.0.0", w.simple("Widget"))
	w.publish("v1.1.0", w.simple("Widget", "size"), w.simple("Gadget"))
	w.apply("version: v1.0.0")
	w.apply("version: v1.1.0")
	w.kubectl("", "delete", "crd", w.name("Gadget"))
	w.intercept = func(*http.Request) error { return errors.New("cut off") }
	_, err := w.try("")
	w.wantText(fmt.Sprint(err), "writing CRD "+w.name("Gadget"))

	w.intercept = nil
	w.publish("v2.0.0", w.simple("Widget", "size"))
	want(w, "steps", stepsOf(w.apply("version: v2.0.0")), "[Create gadgets v1.1.0 Mark widgets v2.0.0]")
}

func repairsDrift(w *world) {
	w.publish("v1.0.0", w.simple("Widget"))
	w.publish("v1.1.0", w.simple("Widget", "size"))
	w.apply("version: v1.1.0")
	older := w.simple("Widget")
	older.Spec.Names.ShortNames = []string{"wd"}
	w.byHand(older)

	want(w, "steps", stepsOf(w.apply("")), "[Update widgets v1.1.0]")
	want(w, "short names", w.live("Widget").Spec.Names.ShortNames, "[]")
	want(w, "steps of a second run", stepsOf(w.apply("")), "[]")
}

func takesNewerAsFloor(w *world) {
	w.publish("v1.0.0", w.simple("Widget"), w.simple("Gadget"))
	w.publish("v1.1.0-rc.1", w.simple("Widget", "size"), w.simple("Gadget"))
	w.publish("v1.1.0", w.simple("Widget", "size"), w.simple("Gadget", "size"))
	w.publish("v1.2.0", w.simple("Widget", "size"), w.simple("Gadget", "size"))
	w.apply("version: v1.0.0")
	w.byHand(w.simple("Widget", "size"))

	plan := w.apply("version: v1.0.0")
	want(w, "held exports", len(plan.Held), "1")
	w.wantAt("v1.1.0", "Widget", "Gadget")
}

func writesOverNothingUnseen(w *world) {
	for i, fields := range [][]string{nil, {"a"}, {"a", "b"}, {"a", "b", "c"}} {
		w.publish(fmt.Sprintf("v1.%d.0", i), w.simple("Widget", fields...))
	}
	// The first rival creates the CRD, and the second updates it.
	for _, rivals := range [][2]string{{"v1.0.0", "v1.1.0"}, {"v1.2.0", "v1.3.0"}} {
		rival := sync.OnceFunc(func() { w.apply("version: " + rivals[1]) })
		plan := must(w.run(w.Context(), w.objects("version: "+rivals[0]), func(*cluster.Plan) { rival() }))
		want(w, "held exports", len(plan.Held), "1")
		w.wantAt(rivals[1], "Widget")
	}
}

func withWebhook(crd *testcrd.CRD, config apiextensionsv1.WebhookClientConfig) *testcrd.CRD {
	crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{
		Strategy: apiextensionsv1.WebhookConverter,
		Webhook:  &apiextensionsv1.WebhookConversion{ClientConfig: &config, ConversionReviewVersions: []string{"v1"}},
	}
	return crd
}

func keepsCABundle(w *world) {
	config := apiextensionsv1.WebhookClientConfig{Service: &apiextensionsv1.ServiceReference{Namespace: "a", Name: "b"}, CABundle: []byte("\n")}
	w.publish("v1.0.0", withWebhook(w.simple("Widget"), config))
	w.publish("v1.1.0", withWebhook(w.simple("Widget", "size"), config))
	w.publish("v1.2.0", w.simple("Widget", "size"))
	w.apply("version: v1.0.0")
	ca := w.server.Config.CAData
	w.kubectl("", "patch", "crd", w.name("Widget"), "--type=merge", "--field-manager=injector",
		`-p={"spec":{"conversion":{"webhook":{"clientConfig":{"caBundle":"`+base64.StdEncoding.EncodeToString(ca)+`"}}}}}`)
	want(w, "steps after the injection", stepsOf(w.apply("")), "[]")

	w.apply("version: v1.1.0")
	want(w, "the caBundle", string(w.live("Widget").Spec.Conversion.Webhook.ClientConfig.CABundle), string(ca))
	w.apply("version: v1.2.0")
	want(w, "the conversion", w.live("Widget").Spec.Conversion.Strategy, "None")
}

func refusesMovedTag(w *world) {
	w.publish("v1.0.0", w.simple("Widget"))
	w.apply("version: v1.0.0")
	w.source = must(registry.ParseReference("oci-layout:" + w.TempDir()))
	w.publish("v1.0.0", w.simple("Widget", "size"))
	_, err := w.try("")
	w.wantText(fmt.Sprint(err), "v1.0.0 has moved")

	_, advice, _ := strings.Cut(err.Error(), "`kubectl ")
	w.kubectl("", strings.Fields(strings.TrimSuffix(advice, "`"))...)
	want(w, "steps once it is accepted", stepsOf(w.apply("")), "[Update widgets v1.0.0]")
}

func refusesDamagedMarks(w *world) {
	w.publish("v1.0.0", w.simple("Widget"))
	w.apply("version: v1.0.0")
	for _, damage := range [][2]string{{"crdpm.dev/version=new", "set the annotation crdpm.dev/version"}, {"crdpm.dev/format=3", "by a newer crdpm"}} {
		w.kubectl("", "annotate", "--overwrite", "crd", w.name("Widget"), damage[0])
		_, err := w.try("")
		w.wantText(fmt.Sprint(err), damage[1])
	}
}

func keepsWhatRegistryLost(w *world) {
	w.publish("v1.1.0", w.simple("Widget", "size"))
	w.apply("version: v1.1.0")
	w.source = must(registry.ParseReference("oci-layout:" + w.TempDir()))
	want(w, "unpublished in an empty source", w.apply("").Selected[0].Unpublished, "true")
	w.publish("v1.0.0", w.simple("Widget"))
	plan := w.apply("", "resources: [{kind: Widget, fields: [.spec.size]}]")
	want(w, "the selection", fmt.Sprint(plan.Selected[0].ID, plan.OK(), w.writes.Load()), "v1.1.0 (standard) true 0")
}
