package cluster_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
)

func TestOtherInstallers(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"names each":                       namesInstallers,
		"adopts by equal spec":             adoptsByEqualSpec,
		"adopts by annotation":             adoptsByAnnotation,
		"adopts only what it can identify": adoptsOnlyWhatIsIdentified,
		"adopts what is left over":         adoptsLeftovers,
		"keeps an adopted webhook":         keepsAdoptedWebhook,
		"adopts the published webhook":     adoptsPublishedWebhook,
		"drops no installer's webhook":     dropsNoAddedWebhook,
		"observes":                         observes,
		"takes back what lost its marks":   takesBackUnmarked,
		"disowns":                          disowns,
	})
}

func (w *world) publishThree() {
	w.publish("v1.0.0", w.simple("Widget"))
	w.publish("v1.1.0", w.simple("Widget", "size"))
	w.publish("v1.2.0", w.simple("Widget", "size", "colour"))
}

func (w *world) managers(kind string) (names []string) {
	for _, entry := range w.live(kind).ManagedFields {
		if entry.Subresource == "" {
			names = append(names, entry.Manager)
		}
	}
	slices.Sort(names)
	return names
}

func namesInstallers(w *world) {
	w.publishThree()
	w.byHand(w.simple("Widget", "size"))
	// Each adds to the marks before it, and outranks them.
	for _, c := range []struct{ verb, mark, installer, advice string }{
		{"label", "app.kubernetes.io/managed-by=Helm", "kubectl installed", "adopt: true"},
		{"annotate", "meta.helm.sh/release-name=mesh", "the Helm release /mesh", "helm.sh/resource-policy=keep"},
		{"annotate", "argocd.argoproj.io/tracking-id=apis:x", "Argo CD's application apis", "Prune=false"},
		{"label", "kustomize.toolkit.fluxcd.io/name=apis", "Flux's Kustomization /apis", "prune=disabled"},
		{"label", "olm.managed=true", "OLM installed", "OLM never deletes them"},
		{"label", "olm.operatorframework.io/owner-kind=ClusterExtension", "OLM's ClusterExtension", "deleting it deletes them"},
		{"label", "addonmanager.kubernetes.io/mode=Reconcile", "the cluster's provider", "set `mode: Observe`"},
	} {
		w.kubectl("", c.verb, "crd", w.name("Widget"), c.mark)
		plan := w.apply("", "minVersion: v1.0.0")
		w.wantRefused(plan, "[Unmanaged]")
		w.wantText(plan.Held[0].Message, c.installer)
		w.wantText(plan.Findings[0].Message, c.advice)
	}
}

func adoptsByEqualSpec(w *world) {
	w.publishThree()
	theirs := w.simple("Widget", "size")
	theirs.Labels = map[string]string{"team": "edge"}
	theirs.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Namespace", Name: "operator", UID: "1"}}
	w.kubectl(testcrd.Manifest(w, theirs), "apply", "-f-")

	w.wantRefused(w.apply("adopt: true, version: v1.0.0"), "[]")
	plan := w.apply("adopt: true", "minVersion: v1.0.0")
	want(w, "steps", stepsOf(plan), "[Mark widgets v1.1.0]")
	want(w, "installer", plan.Steps[0].AdoptedFrom, "kubectl")
	live := w.live("Widget")
	want(w, "managers", w.managers("Widget"), "[crdpm]")
	want(w, "labels", live.Labels, "map[crdpm.dev/export:"+w.export+" crdpm.dev/guard:true team:edge]")
	want(w, "what else holds on to it", fmt.Sprint(live.OwnerReferences, live.Annotations["kubectl.kubernetes.io/last-applied-configuration"]), "[]")

	want(w, "steps once adopt is unset again", stepsOf(w.apply("", "minVersion: v1.2.0")), "[Update widgets v1.2.0]")
}

func adoptsByAnnotation(w *world) {
	const key = "example.com/release"
	noted := func(version string, fields ...string) *testcrd.CRD {
		crd := w.simple("Widget", fields...)
		crd.Annotations = map[string]string{key: version}
		return crd
	}
	w.terms = release.Terms{VersionAnnotation: key}
	for _, version := range []string{"v1.0.0", "v1.1.0"} {
		w.publishChannels(version, map[release.Channel]*bundle.Bundle{
			release.Standard:     testcrd.Bundle(w, noted(version, "size")),
			release.Experimental: testcrd.Bundle(w, noted(version, "size", "retry")),
		})
	}
	w.publish("v1.2.0", noted("v9.0.0-dev", "size", "retry"))

	w.byHand(noted("v1.1.0", "size", "retry", "patched"))
	w.create("v1", "a", "spec: {patched: x}")
	plan := w.apply("adopt: true", "minVersion: v1.0.0")
	w.wantRefused(plan, "[Pruned .spec.patched]")
	want(w, "selected", plan.Selected[0].ID, "v1.1.0 (experimental)")

	w.byHand(noted("v1.1.5", "size", "retry", "patched"))
	plan = w.apply("adopt: true", "minVersion: v1.0.0")
	want(w, "steps for a release that the source lacks", stepsOf(plan), "[Mark widgets v1.1.5]")
	w.wantText(fmt.Sprint(w.stored()), "patched")

	w.apply("channel: standard, version: v1.2.0, " + w.accepting(".spec.patched"))
	want(w, "a publisher's own wrong note raises no floor", w.apply("").Selected[0].ID, "v1.2.0 (standard)")
}

func adoptsOnlyWhatIsIdentified(w *world) {
	w.publishThree()
	w.byHand(w.simple("Widget", "size", "patched"))
	plan := w.apply("adopt: true", "minVersion: v1.0.0")
	w.wantRefused(plan, "[Unmanaged]")
	w.wantText(plan.Held[0].Message, "assumeInstalled")
	want(w, "selected", plan.Selected, "[]")

	want(w, "steps", stepsOf(w.apply("adopt: true, assumeInstalled: {version: v1.1.0}", "minVersion: v1.0.0")), "[Update widgets v1.1.0]")
}

func adoptsLeftovers(w *world) {
	w.publish("v1.0.0", w.simple("Gadget"), w.simple("Widget"))
	w.publish("v1.1.0", w.simple("Widget", "size"))
	w.publish("v1.2.0", w.simple("Wedge"), w.simple("Widget", "size", "colour"))
	w.byHand(w.simple("Gadget"), w.simple("Widget", "size"))
	plan := w.apply("adopt: true")
	want(w, "steps", stepsOf(plan), "[Mark widgets v1.1.0 Mark gadgets v1.1.0]")
	want(w, "retained", plan.Retained[0].ID, "v1.0.0 (standard)")
	w.wantAt("v1.0.0", "Gadget")
	want(w, "steps at rest", stepsOf(w.apply("adopt: true")), "[]")

	w.apply("guard: false")
	want(w, "guards", w.live("Gadget").Labels["crdpm.dev/guard"]+" "+w.live("Widget").Labels["crdpm.dev/guard"], "false false")

	w.byHand(w.simple("Wedge"))
	want(w, "a CRD that only a later release ships stalls nothing", w.apply("guard: false").OK(), "true")
	w.wantRefused(w.apply("guard: false, upgradePolicy: Latest"), "[Unmanaged]")
}

// converted returns a Widget with a conversion webhook in a namespace.
func (w *world) converted(namespace string) *testcrd.CRD {
	crd := w.simple("Widget")
	crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter, Webhook: &apiextensionsv1.WebhookConversion{
		ConversionReviewVersions: []string{"v1"},
		ClientConfig:             &apiextensionsv1.WebhookClientConfig{Service: &apiextensionsv1.ServiceReference{Namespace: namespace, Name: "hook", Path: new("/convert")}},
	}}
	return crd
}

func keepsAdoptedWebhook(w *world) {
	w.publish("v1.0.0", w.converted("placeholder"))
	w.byHand(w.converted("operators"))
	plan := w.apply("adopt: true")
	w.wantRefused(plan, "[Unmanaged]")
	advice := strings.Split(plan.Findings[0].Message, "`")[1]
	want(w, "steps with "+advice, stepsOf(w.apply("adopt: true, "+advice)), "[Mark widgets v1.0.0]")

	w.apply("conversionWebhook: {service: {namespace: moved, name: hook}}")
	service := w.live("Widget").Spec.Conversion.Webhook.ClientConfig.Service
	want(w, "the service", fmt.Sprint(service.Namespace, *service.Path), "moved/convert")
	w.apply(`conversionWebhook: {url: "https://hook.example/convert"}`)
	want(w, "the URL", *w.live("Widget").Spec.Conversion.Webhook.ClientConfig.URL, "https://hook.example/convert")
}

func adoptsPublishedWebhook(w *world) {
	w.publish("v1.0.0", w.converted("operators"))
	w.byHand(w.converted("operators"))
	want(w, "steps", stepsOf(w.apply("adopt: true")), "[Mark widgets v1.0.0]")
}

func dropsNoAddedWebhook(w *world) {
	w.publish("v1.0.0", w.simple("Widget"))
	w.byHand(w.converted("operators"))
	for _, placed := range []string{"", "conversionWebhook: {service: {namespace: operators, name: hook}}"} {
		plan := w.apply("adopt: true, assumeInstalled: {version: v1.0.0}, " + placed)
		w.wantRefused(plan, "[Unmanaged]")
		w.wantText(plan.Held[0].Message, "has a conversion webhook that v1.0.0 (standard) lacks")
	}
}

func observes(w *world) {
	w.publishThree()
	w.byHand(w.simple("Widget", "size"))
	plan := w.apply("mode: Observe, upgradePolicy: Latest", "minVersion: v1.0.0", "minVersion: v1.2.0")
	want(w, "the verdict", fmt.Sprint(plan.Selected[0].ID, len(plan.Held), plan.Unsatisfied[0].Requirement, len(plan.Unsatisfied)), "v1.1.0 (standard) 0default/r11")
	want(w, "writes", w.writes.Load(), "0")

	w.byHand(w.simple("Widget", "size", "patched"))
	plan = w.apply("mode: Observe", "resources: [{kind: Widget, fields: [.spec.patched]}]", "minVersion: v1.0.0", `constraint: "<2"`)
	want(w, "unsatisfied by an unknown release", len(plan.Unsatisfied), "2")
	w.wantText(plan.Passive[0].Message, "an unknown release")
	want(w, "writes", w.writes.Load(), "0")
}

func takesBackUnmarked(w *world) {
	w.publish("v1.0.0", w.simple("Gadget"), w.simple("Widget"))
	w.publish("v1.1.0", w.simple("Gadget"), w.simple("Widget", "size"))
	w.apply("version: v1.1.0")
	w.kubectl(testcrd.Manifest(w, w.simple("Widget")), "replace", "-f-")
	want(w, "steps", stepsOf(w.apply("")), "[Update widgets v1.1.0]")
}

func disowns(w *world) {
	w.publishThree()
	w.apply("version: v1.1.0")
	w.create("v1", "a", "spec: {size: s}")
	want(w, "disowned", must(w.engine().Disown(w.Context(), w.export)).CRDs, "["+w.name("Widget")+"]")
	live := w.live("Widget")
	want(w, "what is left of crdpm", fmt.Sprint(live.Labels, live.Annotations, w.managers("Widget")), "map[] map[] []")
	w.wantText(fmt.Sprint(w.stored()), "size")

	w.wantRefused(w.apply("version: v1.1.0"), "[Unmanaged]")
	w.kubectl(testcrd.Manifest(w, w.simple("Widget", "size", "colour")), "apply", "--server-side", "-f-")
}
