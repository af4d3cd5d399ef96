package cluster_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/crdpm/crdpm/internal/engine/check"
	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// check fails the test for any request but a GET.
func (w *world) check(manifests string) *plan.Check {
	w.Helper()
	refuse := w.answer
	defer func() { w.answer = refuse }()
	w.answer = func(r *http.Request) *http.Response {
		if want(w, "the method of a request for "+r.URL.Path, r.Method, http.MethodGet); refuse != nil {
			return refuse(r)
		}
		return nil
	}
	loaded := must(check.Load(strings.NewReader(manifests), "-"))
	loaded.Namespace = "default"
	result, err := w.engine().Check(w.Context(), loaded)
	if err != nil {
		w.Fatal(err)
	}
	return result
}

func (w *world) wantChecked(findings string, crds ...*testcrd.CRD) *plan.Check {
	w.Helper()
	result := w.check(testcrd.Manifest(w, crds...))
	want(w, "findings", findingsOf(&cluster.Plan{Findings: result.Findings}), findings)
	return result
}

// wantRefusedAlike checks that kubectl agrees.
func (w *world) wantRefusedAlike(reason, manifest string) {
	w.Helper()
	result := w.check(manifest)
	want(w, "findings", findingsOf(&cluster.Plan{Findings: result.Findings}), "[Refused]")
	w.wantText(fmt.Sprint(result.Findings), reason)
	if out, err := w.server.Kubectl(w, manifest, "apply", "--server-side", "--force-conflicts", "--validate=false", "-f-"); err == nil {
		w.Errorf("kubectl takes it: %s", out)
	}
}

func noted(crd *testcrd.CRD, pairs ...string) *testcrd.CRD {
	crd.Labels = map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		crd.Labels[pairs[i]] = pairs[i+1]
	}
	return crd
}

func TestCheckManifests(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"tell what becomes of each CRD, and of its objects": func(w *world) {
			w.byHand(w.simple("Widget", "a", "b"), w.simple("Gizmo"))
			w.create("v1", "a", "spec: {a: x}")
			result := w.wantChecked("[]", w.simple("Widget", "a"), w.simple("Gadget"), w.simple("Gizmo"))
			want(w, "actions", []plan.Action{result.CRDs[0].Action, result.CRDs[1].Action, result.CRDs[2].Action}, "[Create Unchanged Update]")
			want(w, "changes", len(result.CRDs[2].Changes), "1")

			gadget := w.simple("Gadget")
			gadget.Spec.Names.ShortNames = []string{"widgets"}
			result = w.wantChecked("[NameConflict Pruned .spec.a]", w.simple("Widget", "b"), gadget)
			want(w, "advice about a CrdExtension", strings.Contains(fmt.Sprint(result.Findings), "CrdExtension"), "false")
		},
		"are refused as the API server refuses them": func(w *world) {
			w.byHand(w.simple("Widget", "a"))
			w.create("v1", "a", "spec: {a: x}")
			same, scoped := testcrd.Manifest(w, w.simple("Widget", "a")), w.simple("Widget", "a")
			scoped.Spec.Scope = apiextensionsv1.ClusterScoped
			w.wantRefusedAlike("storedVersions", testcrd.Manifest(w, w.crd("Widget", testcrd.Version("v2"))))
			w.wantRefusedAlike("immutable", testcrd.Manifest(w, scoped))
			w.wantRefusedAlike("Unsupported value", strings.Replace(same, `"string"`, `"text"`, 1))
			w.wantRefusedAlike("storage version", strings.Replace(same, `"storage":true`, `"storage":false`, 1))
			w.wantRefusedAlike("colour", strings.Replace(same, `"scope"`, `"colour":1,"scope"`, 1))
			w.wantRefusedAlike("1.22", strings.Replace(same, "k8s.io/v1", "k8s.io/v1beta1", 1))
		},
		"leave what others own of a webhook": func(w *world) {
			url := "https://127.0.0.1:1"
			hooked := withWebhook(w.simple("Widget"), apiextensionsv1.WebhookClientConfig{URL: &url})
			w.server.MustKubectl(w, testcrd.Manifest(w, hooked), "apply", "--server-side", "-f-")
			w.kubectl("", "patch", "crd", hooked.Name, "--type=merge", "--field-manager=injector",
				`-p={"spec":{"conversion":{"webhook":{"clientConfig":{"caBundle":`+string(must(json.Marshal(w.server.Config.CAData)))+`}}}}}`)
			want(w, "action", w.wantChecked("[]", hooked).CRDs[0].Action, "Unchanged")
			w.wantRefusedAlike("conversion", testcrd.Manifest(w, w.simple("Widget")))
		},
		"cannot rest on an approval that they drop": func(w *world) {
			protected := testcrd.New(w.group+".k8s.io", "Widget", testcrd.Version("v1", "a"))
			protected.Annotations = map[string]string{apiextensionsv1.KubeAPIApprovedAnnotation: "unapproved"}
			w.server.MustKubectl(w, testcrd.Manifest(w, protected), "apply", "--server-side", "-f-")
			w.wantRefusedAlike("approv", testcrd.Manifest(w, testcrd.New(protected.Spec.Group, "Widget", testcrd.Version("v1", "a", "b"))))
		},
		"that bring a webhook need its Service": func(w *world) {
			old, next := testcrd.Version("v1alpha1", "a"), testcrd.Version("v1", "a")
			at := apiextensionsv1.WebhookClientConfig{Service: &apiextensionsv1.ServiceReference{Namespace: "default", Name: "absent"}}
			moved := withWebhook(w.crd("Widget", next, old), at)
			w.byHand(w.crd("Widget", old))
			w.wantChecked("[NotTried]", moved)
			w.create("v1alpha1", "a", "spec: {a: x}")
			w.wantChecked("[NotTried]", withWebhook(w.crd("Widget", old, next), at))
			w.wantChecked("[Unwritable]", moved)
			whole := w.check(testcrd.Manifest(w, moved) + `{"apiVersion":"v1","kind":"Service","metadata":{"name":"absent"}}`)
			want(w, "findings with the Service", findingsOf(&cluster.Plan{Findings: whole.Findings}), "[NotTried]")
		},
		"have their objects merged as an apply merges them": func(w *world) {
			w.byHand(w.crd("Widget", testcrd.WithSpec("v1", `{type: object, properties: {a: {type: string}, b: {type: string}, id: {type: string}},
				x-kubernetes-validations: [{rule: "!has(oldSelf.id) || has(self.id)"}, {rule: "!has(self.a) || !has(self.b)"}]}`)))
			apply := func(name, spec string, flags ...string) (string, error) {
				manifest := string(must(w.widget("v1", name, "spec: "+spec).MarshalJSON()))
				_, err := w.server.Kubectl(w, manifest, append([]string{"apply", "--server-side", "--force-conflicts", "--validate=false", "-f-"}, flags...)...)
				return manifest, err
			}
			for _, c := range []struct {
				name, manager, stored, spec string
				refused                     bool
			}{
				{"filled-in", "operator", "{id: x}", "{a: x}", false},
				{"dropped", "kubectl", "{id: x}", "{a: x}", true},
				{"clashing", "operator", "{b: x}", "{a: x}", true},
				{"replaced", "kubectl", "{b: x}", "{a: x}", false},
				{"empty", "kubectl", "{}", "{a: null}", true},
			} {
				must(apply(c.name, c.stored, "--field-manager="+c.manager))
				manifest, err := apply(c.name, c.spec, "--dry-run=server")
				if findings := w.check(manifest).Findings; (err != nil) != c.refused || (len(findings) > 0) != c.refused {
					w.Errorf("%s: check finds %v, and kubectl ends with %v", c.name, findings, err)
				}
			}
		},
		"that drop a version break its clients and its managers": func(w *world) {
			w.byHand(w.crd("Widget", testcrd.Version("v1", "a"), testcrd.Version("v1alpha1", "a")))
			w.create("v1alpha1", "a", "spec: {a: x}")
			w.watch("v1alpha1")
			w.wantChecked("[Unwritable InUse]", w.simple("Widget", "a"))
			w.answer = forbidding("/metrics")
			want(w, "without an answer", w.wantChecked("[Unwritable NotAsked]", w.simple("Widget", "a")).Unanswered != nil, "true")

			w.byHand(w.simple("Widget", "a"))
			manifest := string(must(w.widget("v1", "a", "spec: {a: x}").MarshalJSON()))
			if err := wait.PollUntilContextTimeout(w.Context(), time.Second, 20*time.Second, true, func(context.Context) (bool, error) {
				_, err := w.server.Kubectl(w, manifest, "apply", "--server-side", "--dry-run=server", "--validate=false", "-f-")
				return err != nil, nil
			}); err != nil {
				w.Error("the API server takes an apply of the object")
			}
		},
		"of an earlier release are a downgrade": func(w *world) {
			const own, app, chart = "example.com/bundle-version", "app.kubernetes.io/version", "helm.sh/chart"
			const generator = "controller-gen.kubebuilder.io/version"
			w.byHand(noted(w.simple("Widget"), own, "v1.2.0", app, "2.0.0", chart, "my-app-3.0.0", generator, "v0.20.0"))
			for _, c := range []struct {
				notes    []string
				findings string
			}{
				{[]string{own, "v1.1.0"}, "[Downgrade]"},
				{[]string{own, "v1.10.0", app, "1.0.0"}, "[]"},
				{[]string{app, "1.0.0", chart, "my-app-4.0.0"}, "[Downgrade]"},
				{[]string{chart, "my-app-3.0.0-rc.1"}, "[Downgrade]"},
				{[]string{app, "1.0.0", chart, "other-1.0.0"}, "[]"},
				{[]string{generator, "v0.10.0"}, "[]"},
			} {
				w.wantChecked(c.findings, noted(w.simple("Widget"), c.notes...))
			}
		},
		"have their objects judged by the CRDs as they will be": func(w *world) {
			const sized = "{type: object, properties: {size: {type: integer, maximum: %d}}}"
			w.byHand(w.crd("Widget", testcrd.WithSpec("v1", fmt.Sprintf(sized, 100))))
			w.create("v1", "old", "spec: {size: 50}")
			objects := `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}`
			for name, content := range map[string]string{"old": "spec: {size: 50}", "new": "spec: {size: 50}", "odd": "spec: {colour: red}"} {
				objects += string(must(w.widget("v1", name, content).MarshalJSON()))
			}
			rejected := func(manifests string) (all []string) {
				for _, f := range w.check(manifests).Findings {
					all = append(all, fmt.Sprint(f.Type, f.Objects))
				}
				return slices.Sorted(slices.Values(all))
			}
			want(w, "findings by the live CRD", rejected(objects), "[Rejected[default/odd]]")
			want(w, "findings by the new one", rejected(objects+testcrd.Manifest(w, w.crd("Widget", testcrd.WithSpec("v1", fmt.Sprintf(sized, 10))))),
				"[Invalid[default/old] Rejected[default/new] Rejected[default/odd]]")
		},
	})
}
