package main

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/discovery"
	"k8s.io/client-go/dynamic"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
)

// An estate is a cluster whose CRDs others have installed. Most are of the kind Widget, each in a group of its own.
type estate struct {
	*testing.T
	*testenv.Cluster
}

func widgetCRD(group string, versions ...apiextensionsv1.CustomResourceDefinitionVersion) *testcrd.CRD {
	return testcrd.New(group+".test", "Widget", versions...)
}

// install returns once the API server stores objects as the CRDs say.
func (e estate) install(crds ...*testcrd.CRD) {
	for _, crd := range crds {
		e.Apply(e.T, crd)
	}
	for _, crd := range crds {
		storage := crd.Spec.Versions[0].Name
		e.AwaitObject(e.T, discovery.StorageVersionHash(crd.Spec.Group, storage, crd.Spec.Names.Kind), "/apis/"+crd.Spec.Group+"/"+storage, "{.resources[*].storageVersionHash}")
	}
}

func (e estate) widgets(group, version string) dynamic.ResourceInterface {
	return dynamic.NewForConfigOrDie(e.Config).Resource(schema.GroupVersionResource{Group: group + ".test", Version: version, Resource: "widgets"}).Namespace("default")
}

// put applies a Widget, given its spec as JSON.
func (e estate) put(group, version, name, spec string) error {
	widget := &unstructured.Unstructured{}
	must(0, widget.UnmarshalJSON(fmt.Appendf(nil, `{"apiVersion":"%s.test/%s","kind":"Widget","metadata":{"name":%q},"spec":%s}`, group, version, name, spec)))
	_, err := e.widgets(group, version).Apply(e.Context(), name, widget, metav1.ApplyOptions{FieldManager: "gitops"})
	return err
}

// A converter is a conversion webhook that keeps all fields but .spec.lost.
type converter struct {
	*httptest.Server
	hangs atomic.Bool
}

func newConverter(t *testing.T) *converter {
	c := &converter{}
	c.Server = httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review apiextensionsv1.ConversionReview
		if json.Unmarshal(must(io.ReadAll(r.Body)), &review) != nil {
			return
		}
		if c.hangs.Load() {
			select {
			case <-r.Context().Done():
			case <-t.Context().Done():
			}
			return
		}
		review.Response = &apiextensionsv1.ConversionResponse{UID: review.Request.UID, Result: metav1.Status{Status: metav1.StatusSuccess}}
		for _, raw := range review.Request.Objects {
			var object unstructured.Unstructured
			must(0, object.UnmarshalJSON(raw.Raw))
			object.SetAPIVersion(review.Request.DesiredAPIVersion)
			unstructured.RemoveNestedField(object.Object, "spec", "lost")
			review.Response.ConvertedObjects = append(review.Response.ConvertedObjects, runtime.RawExtension{Object: &object})
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(review)
	}))
	t.Cleanup(c.Close)
	return c
}

func (c *converter) ca() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Certificate().Raw})
}

func (c *converter) converts(crd *testcrd.CRD) *testcrd.CRD {
	crd.Spec.Conversion = &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.WebhookConverter, Webhook: &apiextensionsv1.WebhookConversion{
		ClientConfig: &apiextensionsv1.WebhookClientConfig{URL: &c.URL, CABundle: c.ca()}, ConversionReviewVersions: []string{"v1"},
	}}
	return crd
}

// chart returns one with some CRDs in a folder.
func (e estate) chart(folder string, crds ...*testcrd.CRD) string {
	dir := e.TempDir()
	write(filepath.Join(dir, "Chart.yaml"), "{apiVersion: v2, name: app, version: 1.0.0}")
	for _, crd := range crds {
		write(filepath.Join(dir, folder, crd.Name+".yaml"), testcrd.Manifest(e.T, crd))
	}
	return dir
}

func (e estate) helmInstall(release, folder string, crds ...*testcrd.CRD) {
	e.MustHelm(e.T, "install", "--disable-openapi-validation", release, e.chart(folder, crds...))
}

func annotated(crd *testcrd.CRD, key, value string) *testcrd.CRD {
	metav1.SetMetaDataAnnotation(&crd.ObjectMeta, key, value)
	return crd
}

type audited struct {
	APIs []struct {
		Name string
		CRDs []struct {
			CRD, Installer, Release, Unknown string
			Served, Stored, Watched          []string
			Objects                          *int
		}
	}
	Risks []struct{ Type, CRD, Message, Command string }
	Gaps  []string
}

// audit fails unless it finds just the risks, each given as its type and its CRD's group.
func (e estate) audit(risks []string, args ...string) audited {
	e.Helper()
	got := decode[audited](e.T, crdpm(e.T, min(len(risks), exitNo), "", append(args, "audit", "-ojson", "--kubeconfig", e.Kubeconfig)...))
	var found []string
	for _, risk := range got.Risks {
		found = append(found, risk.Type+" "+strings.Split(risk.CRD, ".")[1])
		contains(e.T, risk.Message, risk.Command)
	}
	if slices.Sort(found); !slices.Equal(found, slices.Sorted(slices.Values(risks))) {
		e.Fatalf("the risks are %q, want %q\n%+v", found, risks, got.Risks)
	}
	return got
}

func (a audited) rows() (all string) {
	for _, api := range a.APIs {
		for _, c := range api.CRDs {
			objects := c.Unknown
			if c.Objects != nil {
				objects = fmt.Sprint(*c.Objects)
			}
			all += fmt.Sprintf("%s|%s|%s|%s|%s%s%s|%s\n", api.Name, c.CRD, c.Installer, c.Release, c.Served, c.Stored, c.Watched, objects)
		}
	}
	return all
}

// follow runs a printed command in a shell, with no drain.
func (e estate) follow(command string) {
	e.Helper()
	cmd := exec.CommandContext(e.Context(), "bash", "-c", strings.Replace(command, "crdpm migrate", "crdpm migrate --drain=0s", 1))
	cmd.Env = []string{"HOME=" + e.TempDir(), "KUBECONFIG=" + e.Kubeconfig, "PATH=" + os.Getenv("KUBEBUILDER_ASSETS") + string(os.PathListSeparator) + os.Getenv("PATH")}
	if out, err := cmd.CombinedOutput(); err != nil {
		e.Fatalf("%s: %v\n%s", command, err, out)
	}
}

// One schema that takes any field says nothing of what a webhook does with them.
func TestAuditKeepsTheWebhookOfOpenSchemas(t *testing.T) {
	t.Parallel()
	e, dead := estate{t, pool.KubeAPIServer(t)}, newConverter(t)
	const open = "{type: object, x-kubernetes-preserve-unknown-fields: true}"
	old, next := testcrd.WithSpec("v1beta1", open), testcrd.WithSpec("v1", open)
	dead.Close()
	e.install(widgetCRD("open", old))
	must(0, e.put("open", "v1beta1", "one", `{"a":"x"}`))
	e.install(dead.converts(widgetCRD("open", next, old)))
	contains(t, e.audit([]string{"WebhookDown open", "StaleStorage open"}).Risks[0].Message, "Nothing else is safe")
}

func TestAudit(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "helm")
	e := estate{t, pool.KubeAPIServer(t)}
	reader, v := estate{t, e.Reader(t)}, testcrd.Version
	released := func(group, kind, release string) *testcrd.CRD {
		return annotated(annotated(testcrd.New(group+".test", kind, v("v1", "a")), group+".test/bundle-version", release), "controller-gen.kubebuilder.io/version", fmt.Sprint("v0.", len(kind), ".0"))
	}
	contains(t, crdpm(t, exitYes, "", "status", "--kubeconfig", e.Kubeconfig), "`crdpm audit`")
	contains(t, crdpm(t, exitYes, "", "audit", "--kubeconfig", e.Kubeconfig), "no CRDs")

	// A healthy cluster, with all that looks like a risk.
	hook := newConverter(t)
	injected := hook.converts(widgetCRD("injected", v("v1", "a"), v("v1beta1", "a")))
	injected.Spec.Conversion.Webhook.ClientConfig.CABundle = nil
	e.helmInstall("folder", "crds", widgetCRD("folder", v("v1", "a")), widgetCRD("twice", v("v1", "a")), released("mixed", "Widget", "v1.0.0"), released("mixed", "Gizmo", "v1.0.0"))
	e.helmInstall("kept", "templates", annotated(widgetCRD("kept", v("v1", "a")), "helm.sh/resource-policy", "keep"))
	e.helmInstall("adopted", "templates", released("adopted", "Widget", "v1.0.0"))
	e.install(injected, hook.converts(widgetCRD("idle", v("v1", "a"), v("v1beta1", "a"))))
	e.MustKubectl(t, "", "patch", "crd", injected.Name, "--field-manager=cainjector", "--type=merge",
		"-p", fmt.Sprintf(`{"spec":{"conversion":{"webhook":{"clientConfig":{"caBundle":%s}}}}}`, must(json.Marshal(hook.ca()))))
	e.MustKubectl(t, testcrd.Manifest(t, widgetCRD("operator", v("v1", "a"))), "create", "--field-manager=catalog", "-f-")
	e.Apply(t, guard.Policy(), guard.Binding())
	source := "oci://" + testenv.Registry(t) + "/adopted"
	crdpm(t, exitYes, "", "publish", source+":v1.0.0", "--standard", filepath.Join(e.chart("crds", released("adopted", "Widget", "v1.0.0")), "crds"))
	crdpm(t, exitYes, extension("adopted", source, "version: v1.0.0, adopt: true"), "apply", "-f-", "--drain=0s", "--kubeconfig", e.Kubeconfig)
	e.install(testcrd.New("adopted.test", "Neighbour", v("v1", "a")))
	must(0, e.put("injected", "v1", "one", `{"a":"x"}`))
	defer must(e.widgets("folder", "v1").Watch(t.Context(), metav1.ListOptions{})).Stop()
	contains(t, reader.audit(nil).rows(),
		"adopted|widgets.adopted.test|crdpm|v1.0.0|[v1][v1][]|0\n",
		"adopted.test|neighbours.adopted.test|kubectl|",
		"folder.test|widgets.folder.test|Helm, from a chart's crds/ folder||[v1][v1][v1]|0\n",
		"injected.test|widgets.injected.test|kubectl||[v1 v1beta1][v1][]|1\n",
		"operator.test|widgets.operator.test|OLM|",
		"kept.test|widgets.kept.test|the Helm release default/kept|",
		"mixed.test|gizmos.mixed.test|Helm, from a chart's crds/ folder|v1.0.0|")

	// Each risk.
	e.helmInstall("app", "templates", widgetCRD("templates", v("v1", "a")), widgetCRD("annotated", v("v1", "a")))
	e.MustKubectl(t, "", "annotate", "crd", "widgets.annotated.test", "helm.sh/resource-policy=keep")
	e.MustKubectl(t, testcrd.Manifest(t, widgetCRD("twice", v("v1", "a", "b"))), "apply", "-f-")
	e.MustKubectl(t, testcrd.Manifest(t, released("mixed", "Gizmo", "v1.1.0")), "apply", "-f-", "--server-side", "--field-manager=helm")
	later := filepath.Join(e.chart("crds", released("adopted", "Widget", "v1.1.0"), released("adopted", "Gizmo", "v1.1.0")), "crds")
	crdpm(t, exitYes, "", "publish", source+":v1.1.0", "--standard", later)
	e.install(released("adopted", "Gizmo", "v1.1.0"))
	dead, hanging := newConverter(t), newConverter(t)
	unserved := hook.converts(widgetCRD("service", v("v1", "a"), v("v1beta1", "a")))
	unserved.Spec.Conversion.Webhook.ClientConfig = &apiextensionsv1.WebhookClientConfig{Service: &apiextensionsv1.ServiceReference{Namespace: "default", Name: "none"}}
	e.install(widgetCRD("storage", v("v1beta1", "a"), v("v1", "a")), widgetCRD("managers", v("v1", "a"), v("v1beta1", "a")), unserved,
		dead.converts(widgetCRD("dead", v("v1", "a"), v("v1beta1", "a", "b"))), dead.converts(widgetCRD("deadempty", v("v1", "a"), v("v1beta1", "a"))),
		hanging.converts(widgetCRD("hangs", v("v1beta1", "a"), v("v1", "a", "b"))), hanging.converts(widgetCRD("hangsempty", v("v1", "a"), v("v1beta1", "a"))))
	for group, version := range map[string]string{"templates": "v1", "storage": "v1beta1", "managers": "v1beta1", "dead": "v1", "hangs": "v1beta1"} {
		must(0, e.put(group, version, "one", `{"a":"x"}`))
	}
	must(e.widgets("dead", "v1beta1").List(t.Context(), metav1.ListOptions{ResourceVersion: "0"})) // The server's cache outlives the webhook.
	dead.Close()
	hanging.hangs.Store(true)
	e.install(widgetCRD("storage", v("v1", "a"), v("v1beta1", "a")), widgetCRD("managers", v("v1", "a")), hanging.converts(widgetCRD("hangs", v("v1", "a", "b"), v("v1beta1", "a"))))
	risks := []string{
		"UninstallDeletes templates", "UninstallDeletes annotated", "MixedReleases twice", "MixedReleases mixed", "MixedReleases adopted",
		"StaleStorage storage", "StaleManagedFields managers",
		"WebhookDown service", "WebhookDown dead", "WebhookDown deadempty", "WebhookDown hangs", "StaleStorage hangs", "WebhookDown hangsempty",
	}
	found := reader.audit(risks)
	contains(t, found.rows(), "widgets.dead.test|kubectl||[v1 v1beta1][v1][]|1\n", "widgets.hangs.test|kubectl||[v1 v1beta1][v1beta1 v1][]|no answer within 5s\n")

	// Bringing a webhook back is the one mend that no command does.
	hanging.hangs.Store(false)
	risks = slices.DeleteFunc(risks, func(risk string) bool { return strings.HasPrefix(risk, "WebhookDown hangs") })

	// Somebody who may get and list only some kinds, and neither Secrets nor the metrics.
	e.ApplyManifest(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: visitor}, rules: [{verbs: [get, list], resources: ["*"],
  apiGroups: [apiextensions.k8s.io, admissionregistration.k8s.io, dead.test, storage.test]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: visitor}, subjects: [{kind: User, name: visitor}],
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: visitor}}`)
	e.Await(t, "yes", "auth", "can-i", "list", "crds", "--as=visitor")
	seen := e.audit(slices.DeleteFunc(slices.Clone(risks), func(risk string) bool { return risk == "StaleManagedFields managers" }), "--as=visitor")
	contains(t, seen.rows(), "widgets.managers.test|kubectl||[v1][v1][]|you may not list them\n", "widgets.storage.test|kubectl||[v1 v1beta1][v1beta1 v1][]|1\n")
	contains(t, strings.Join(seen.Gaps, " "), "the right to get /metrics")

	told := crdpm(t, exitNo, "", "audit", "--kubeconfig", e.Kubeconfig)
	contains(t, told, "UninstallDeletes  widgets.annotated.test, widgets.templates.test\n", "    crdpm migrate widgets.hangs.test widgets.storage.test\n", "    crdpm check -f FILE && kubectl apply ", "11 risks found in 20 CRDs of 18 APIs.")

	// Each command mends its risk.
	files := map[string]string{
		"widgets.mixed.test":  filepath.Join(e.chart("crds", released("mixed", "Widget", "v1.1.0")), "crds"),
		"gizmos.adopted.test": filepath.Join(t.TempDir(), "adopted.yaml"),
	}
	write(files["gizmos.adopted.test"], extension("adopted", source, "version: v1.1.0, adopt: true"))
	for _, risk := range found.Risks {
		e.follow(strings.NewReplacer("CHART", e.chart("templates"), "FILE", files[risk.CRD]).Replace(risk.Command))
	}
	e.audit(nil)
	e.MustHelm(t, "uninstall", "app", "kept")
	contains(t, e.audit(nil).rows(), "widgets.templates.test|the Helm release default/app||[v1][v1][]|1\n", "widgets.annotated.test", "widgets.kept.test")
	for _, group := range []string{"managers", "dead"} {
		if err := e.put(group, "v1", "one", `{"a":"y"}`); err != nil {
			t.Errorf("applying to %s: %v", group, err)
		}
	}
}
