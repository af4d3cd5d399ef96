package cluster_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"

	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
)

func TestGates(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"deny new uses":                   deniesNewUses,
		"close although a run is cut off": closesAfterCutOff,
		"bear on requirements":            gatesRequirements,
		"lead Gateway API home":           gatesGatewayAPI,
		"are counted once in a while":     countsOnce,
	})
}

const closed = "version: v1.0.0, channel: experimental, featureGates: {Experimental: false}"

// publishGated publishes a Widget with experimental fields, values and a version, and an experimental Gadget.
func (w *world) publishGated() {
	const root = `{type: object, properties: {spec: {type: object, properties: {size: {type: string, enum: [s%s]}, %s}}, status: {type: object, properties: {%s}}}}`
	standard := fmt.Sprintf(root, "", "", "")
	experimental := fmt.Sprintf(root, ", xl", `mode: {type: string, default: plain},
		'a.b-"c\': {type: object, nullable: true, additionalProperties: {type: array, nullable: true, items: {type: object, properties: {in: {type: string}}}}},
		tls: {type: object, required: [name], properties: {name: {type: string}, pin: {type: string}, cipher: {type: string}}}`, "heat: {type: string}")
	widgets := []*testcrd.CRD{w.crd("Widget", testcrd.WithRoot("v1", standard)), w.crd("Widget", testcrd.WithRoot("v1", experimental), testcrd.WithRoot("v2", experimental))}
	for _, crd := range widgets {
		crd.Spec.Versions[0].Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
	}
	w.terms.FeatureGates = must(gate.Parse([]v1alpha1.FeatureGate{
		{Name: "Pin", CRD: w.name("Widget"), Paths: []string{".spec.tls.pin"}},
		{Name: "Odd", CRD: w.name("Widget"), Paths: []string{`.spec["a.b-\"c\\"].*[].in`}},
	}))
	w.publishChannels("v1.0.0", map[release.Channel]*bundle.Bundle{
		release.Standard: testcrd.Bundle(w, widgets[0]), release.Experimental: testcrd.Bundle(w, widgets[1], w.simple("Gadget", "size")),
	})
}

func (w *world) manifestOf(version, kind, name, spec string) string {
	return fmt.Sprintf("apiVersion: %s/%s\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", w.group, version, kind, name, spec)
}

// awaitDenial waits until a policy that was just written refuses a manifest.
func (w *world) awaitDenial(manifest, denial string) {
	w.Helper()
	file := filepath.Join(w.TempDir(), "object.yaml")
	must(0, os.WriteFile(file, []byte(manifest), 0o600))
	w.server.Await(w, denial, "apply", "--dry-run=server", "-f", file)
}

// gates returns what `crdpm status` tells, where the cluster has no CrdExtension.
func (w *world) gates() string {
	engine := w.engine()
	status := must(engine.Status(w.Context(), cluster.Objects{}, w.export))
	engine.CountGates(w.Context(), cluster.Objects{}, status)
	return fmt.Sprint(status.Exports[0].FeatureGates)
}

func deniesNewUses(w *world) {
	w.publishGated()
	w.apply("version: v1.0.0, channel: experimental")
	w.kubectl(w.manifestOf("v1", "Widget", "old", "mode: fancy")+"---\n"+w.manifestOf("v1", "Gadget", "old", ""), "apply", "-f-")
	spec := strings.Replace(closed, "}", ", Odd: false}", 1)
	want(w, "policies", policyStepsOf(w.apply(spec)), "[CreatePolicy CreatePolicyBinding]")
	w.apply(spec)
	want(w, "writes at rest", w.writes.Load(), "0")

	for manifest, denial := range map[string]string{
		w.manifestOf("v1", "Widget", "new", "mode: fancy"):                            ".spec.mode cannot be newly used: the feature gate Experimental",
		w.manifestOf("v1", "Widget", "new", "size: xl"):                               `the value "xl" of .spec.size`,
		w.manifestOf("v1", "Widget", "new", `'a.b-"c\': {j: null, k: [{}, {in: x}]}`): "the feature gate Odd",
		w.manifestOf("v1", "Widget", "new", "tls: {name: a}"):                         ".spec.tls cannot",
		w.manifestOf("v1", "Widget", "new", "tls: {name: a, pin: b, cipher: c}"):      ".spec.tls.cipher cannot",
		w.manifestOf("v1", "Widget", "old", "mode: fancy, size: xl"):                  ".spec.size cannot",
		w.manifestOf("v2", "Widget", "old", "mode: fancy, size: xl"):                  ".spec.size cannot",
		w.manifestOf("v2", "Widget", "new", ""):                                       "the API version v2",
		w.manifestOf("v1", "Gadget", "new", ""):                                       w.name("Gadget") + " cannot",
	} {
		w.awaitDenial(manifest, denial)
	}
	w.kubectl(strings.Join([]string{
		w.manifestOf("v1", "Widget", "plain", "size: s"), w.manifestOf("v1", "Widget", "pinned", "tls: {name: a, pin: b}"),
		w.manifestOf("v1", "Widget", "old", "mode: fancier"), w.manifestOf("v1", "Gadget", "old", "size: s"),
	}, "---\n"), "apply", "-f-")
	out, _ := w.server.Kubectl(w, "", "patch", "widgets.v1."+w.group, "plain", "--subresource=status", "--type=merge", `-p={"status":{"heat":"high"}}`)
	w.wantText(out, ".status.heat cannot")
	w.wantText(w.gates(), "[{Experimental false 2 [Gadget default/old Widget default/old]} {Odd false 0 []} {Pin true 1 [Widget default/pinned]}] false")

	_, err := w.try("featureGates: {Pim: false}")
	w.wantText(fmt.Sprint(err), `no release has the gate "Pim"; did you mean Pin?`)
	want(w, "opened", policyStepsOf(w.apply("featureGates: {Experimental: true}")), "[RemovePolicyBinding RemovePolicy]")
}

func gatesRequirements(w *world) {
	const mode, pin = "resources: [{kind: Widget, fields: [.spec.mode]}]", "resources: [{kind: Widget, fields: [.spec.tls.pin]}]"
	w.publishGated()
	w.apply("version: v1.0.0, channel: experimental")
	plan := w.apply(closed, mode)
	w.wantRefused(plan, "[]")
	want(w, "held by", plan.Held[0].ConflictsWith, "[default/r0]")
	w.wantText(plan.Held[0].Message, "default/r0 needs Widget with .spec.mode, which a closed feature gate denies: Experimental")
	w.wantText(plan.FeatureGates[0].Message, "not in force")

	plan = w.apply(closed, pin, "resources: [{kind: Gadget, optional: true}]")
	want(w, "an open gate below a closed one, and an optional kind", plan.OK(), "true")
	w.wantText(plan.FeatureGates[0].Message, "the move to the standard channel is refused")
	for _, denied := range []string{mode, "resources: [{kind: Gadget}]", "resources: [{kind: Widget, versions: [v2], fields: [.spec.mode]}]"} {
		plan = w.apply(closed, denied)
		want(w, "unsatisfied and held", []int{len(plan.Unsatisfied), len(plan.Held)}, "[1 0]")
		w.wantText(plan.Unsatisfied[0].Message, "set `Experimental: true` in the featureGates")
		status := must(w.engine().Status(w.Context(), cluster.Objects{Requirements: w.objects("", denied).Requirements}, w.export))
		want(w, "satisfied with no registry", status.OK(), "false")
		w.wantText(status.Requirements[0].Message, "needs: Experimental")
	}
	plan = w.apply("featureGates: {Experimental: true}", mode)
	want(w, "opened", fmt.Sprint(plan.OK(), policyStepsOf(plan)), "true [RemovePolicyBinding RemovePolicy]")
}

// A field that was open for a moment would satisfy the requirement, which would then hold the export.
func closesAfterCutOff(w *world) {
	const mode = "resources: [{kind: Widget, fields: [.spec.mode]}]"
	for writes, finished := int32(0), false; !finished; writes++ {
		w := newWorld(w.TB, w.server)
		w.publishGated()
		w.apply("version: v1.0.0")
		w.intercept = func(*http.Request) error {
			if w.writes.Load() > writes {
				return errors.New("cut off")
			}
			return nil
		}
		_, err := w.try(closed, mode)
		finished, w.intercept = err == nil, nil
		plan := w.apply(closed, mode)
		want(w, fmt.Sprint("unsatisfied and held after write ", writes), []int{len(plan.Unsatisfied), len(plan.Held)}, "[1 0]")
	}
}

func countsOnce(w *world) {
	w.publishGated()
	w.apply(closed)
	var lists atomic.Int32
	w.answer = func(r *http.Request) *http.Response {
		if strings.HasSuffix(r.URL.Path, "/gadgets") {
			lists.Add(1)
		}
		return nil
	}
	engine := w.engine()
	for range 3 {
		want(w, "free", must(engine.Plan(w.Context(), w.objects(closed))).FeatureGates[0].StandardIsFree, "true")
	}
	want(w, "lists", lists.Load(), "1")
}

func gatesGatewayAPI(w *world) {
	corpus := testenv.Shared(w, "corpus", "gateway-api", "v1.3.0")
	w.server.DropAtEnd(w, "gateway.networking.k8s.io")
	w.server.DropAtEnd(w, "gateway.networking.x-k8s.io")
	channels := map[release.Channel]*bundle.Bundle{}
	for _, channel := range release.Channels() {
		channels[channel] = must(bundle.Load(nil, filepath.Join(corpus, string(channel))))
	}
	w.publishChannels("v1.3.0", channels)
	route := func(name string, attempts int) string {
		return fmt.Sprintf("apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {name: %s}\nspec: {rules: [{retry: {attempts: %d}}]}", name, attempts)
	}
	w.apply("version: v1.3.0, channel: experimental")
	w.kubectl(route("old", 1), "apply", "-f-")
	w.apply("featureGates: {Experimental: false}")
	const denial = ".spec.rules[].retry cannot be newly used: the feature gate Experimental"
	w.awaitDenial(route("new", 1), denial)
	w.awaitDenial(strings.Replace(route("new", 1), "/v1", "/v1beta1", 1), denial)
	w.kubectl(route("old", 2), "apply", "-f-")
	w.wantText(w.gates(), "[{Experimental false 1 [HTTPRoute default/old]}] false")

	// Examples share names, and use namespaces that they do not make.
	for _, example := range must(manifest.Load(nil, filepath.Join(corpus, "examples", "standard"))) {
		if strings.HasPrefix(example.APIVersion, "gateway.") {
			w.createAnew(example, channels[release.Standard].CRDs)
		}
	}
	w.kubectl("", "delete", "httproute", "old")
	w.wantText(w.gates(), "[{Experimental false 0 []}] true")
	plan := w.apply("channel: standard, featureGates: {Experimental: false}")
	want(w, "the move", fmt.Sprint(plan.OK(), plan.Selected[0].ID, policyStepsOf(plan)), "true v1.3.0 (standard) [RemovePolicyBinding RemovePolicy]")
}

// createAnew creates an object under a name of its own, in the default namespace.
func (w *world) createAnew(example manifest.Object, crds []bundle.CRD) {
	w.Helper()
	var object unstructured.Unstructured
	must(0, object.UnmarshalJSON(example.JSON))
	object.Object["metadata"] = map[string]any{"generateName": "example-"}
	kind := object.GroupVersionKind()
	i := slices.IndexFunc(crds, func(crd bundle.CRD) bool { return crd.Spec.Names.Kind == kind.Kind })
	resource, namespace := kind.GroupVersion().WithResource(crds[i].Spec.Names.Plural), ""
	if crds[i].Spec.Scope == apiextensionsv1.NamespaceScoped {
		namespace = "default"
	}
	if _, err := must(dynamic.NewForConfig(w.server.Config)).Resource(resource).Namespace(namespace).Create(w.Context(), &object, metav1.CreateOptions{}); err != nil {
		w.Errorf("%s: %v", example.Origin, err)
	}
}

func TestGatesNeedPolicies(t *testing.T) {
	t.Parallel()
	w := newWorld(t, testenv.Embedded(t))
	w.publishGated()
	plan := w.apply(closed)
	w.wantRefused(plan, "[Refused]")
	w.wantText(plan.Held[0].Message, "this API server has none")
	want(w, "on the standard channel", w.apply("version: v1.0.0, featureGates: {Experimental: false}").OK(), "true")
}
