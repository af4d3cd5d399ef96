package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdpm/crdpm/internal/test/testcrd"
)

func TestChecksComeBeforeAnyWrite(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"the server's dry run": func(w *world) {
			clusterWide := w.simple("Widget")
			clusterWide.Spec.Scope = apiextensionsv1.ClusterScoped
			w.publish("v1.0.0", w.simple("Gadget"), w.simple("Widget"))
			w.publish("v2.0.0", w.simple("Gadget", "size"), w.simple("Widget"))
			w.publish("v3.0.0", w.simple("Gadget", "size", "colour"), clusterWide)
			w.apply("version: v1.0.0")

			plan := w.apply("version: v3.0.0")
			w.wantRefused(plan, "[Refused]")
			w.wantText(plan.Held[0].Message, "spec.scope")

			want(w, "findings under Latest", findingsOf(w.apply("upgradePolicy: Latest")), "[Refused]")
			w.wantAt("v2.0.0", "Gadget", "Widget")
		},
		"a name that is taken": func(w *world) {
			ours, theirs := w.simple("Widget"), w.simple("Wedge")
			ours.Spec.Names.ShortNames, theirs.Spec.Names.ShortNames = []string{"wd"}, []string{"wd"}
			w.byHand(theirs)
			w.publish("v1.0.0", w.simple("Gadget"), ours)
			w.wantRefused(w.apply("version: v1.0.0"), "[NameConflict]")
		},
		"names that two CRDs swap": func(w *world) {
			named := func(kind string, short ...string) *testcrd.CRD {
				crd := w.simple(kind)
				crd.Spec.Names.ShortNames = short
				return crd
			}
			w.publish("v1.0.0", named("Gadget", "a"), named("Widget", "b"))
			w.publish("v1.1.0", named("Gadget", "b"), named("Widget", "a"))
			w.publish("v1.2.0", named("Gadget", "a", "b"), named("Widget"))
			w.apply("version: v1.0.0")
			w.wantRefused(w.apply("version: v1.1.0"), "[NameConflict NameConflict]")
			w.apply("version: v1.2.0")
			want(w, "a name that only moves", w.live("Gadget").Status.AcceptedNames.ShortNames, "[a b]")
		},
		"a later hop": func(w *world) {
			clusterWide := w.simple("Widget")
			clusterWide.Spec.Scope = apiextensionsv1.ClusterScoped
			w.publish("v1.0.0", w.simple("Gadget"), w.simple("Widget"))
			w.publish("v1.1.0", clusterWide)
			plan := w.apply("", "resources: [{kind: Gadget}]", "minVersion: v1.1.0")
			want(w, "findings", findingsOf(plan), "[Refused]")
			w.wantAt("v1.0.0", "Gadget", "Widget")
		},
		"a CRD that is being deleted": func(w *world) {
			w.publish("v1.0.0", w.simple("Widget"))
			w.apply("version: v1.0.0")
			w.kubectl("apiVersion: "+w.group+"/v1\nkind: Widget\nmetadata: {name: a, finalizers: [example.com/stay]}", "create", "-f", "-")
			w.kubectl("", "delete", "crd", w.name("Widget"), "--wait=false")
			_, err := w.try("")
			w.wantText(fmt.Sprint(err), "is being deleted")
		},
		"etcd's size limit": func(w *world) {
			large := func(version, letter string) apiextensionsv1.CustomResourceDefinitionVersion {
				return testcrd.WithSpec(version, "{type: object, description: "+strings.Repeat(letter, 900_000)+"}")
			}
			w.publish("v1.0.0", w.crd("Widget", large("v1", "a"), large("v2", "a")))
			w.publish("v2.0.0", w.crd("Widget", large("v1", "a"), large("v2", "b")))
			want(w, "equal schemas, which are stored once", stepsOf(w.apply("version: v1.0.0")), "[Create widgets v1.0.0]")
			w.wantRefused(w.apply("version: v2.0.0"), "[TooLarge]")
		},
		"another installer": func(w *world) {
			w.byHand(w.simple("Widget", "size"))
			w.publish("v1.0.0", w.simple("Gadget"), w.simple("Widget"))
			w.publish("v2.0.0", w.simple("Gadget"))
			plan := w.apply("", "minVersion: v1.0.0")
			w.wantRefused(plan, "[Unmanaged]")
			w.wantText(plan.Held[0].Message, "kubectl installed")
		},
		"another export's CRD": func(w *world) {
			w.publish("v1.0.0", w.simple("Widget"))
			w.apply("version: v1.0.0")
			rival := newWorld(w.TB, w.server)
			rival.publish("v2.0.0", w.simple("Widget", "size"))
			rival.wantRefused(rival.apply("version: v2.0.0"), "[NotAllowed]")
		},
		"crdpm's own group": func(w *world) {
			w.publish("v1.0.0", testcrd.New("crdpm.dev", "Widget", testcrd.Version("v1")))
			w.wantRefused(w.apply("version: v1.0.0"), "[NotAllowed]")
		},
		"a webhook at the publisher's URL": func(w *world) {
			w.publish("v1.0.0", withWebhook(w.simple("Widget"), apiextensionsv1.WebhookClientConfig{URL: new("https://127.0.0.1:1/convert")}))
			w.wantRefused(w.apply("version: v1.0.0"), "[NotAllowed]")
		},
	})
}
