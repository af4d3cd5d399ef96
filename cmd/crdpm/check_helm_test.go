package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/engine/plan"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
)

func TestAuditForetellsWhatAnUninstallDeletes(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "helm")
	e, v1 := estate{t, pool.KubeAPIServer(t)}, testcrd.Version("v1", "a")
	kept := func(group string) *testcrd.CRD {
		return annotated(widgetCRD(group, v1), "helm.sh/resource-policy", "keep")
	}
	e.helmInstall("kept", "templates", kept("kept"))

	e.helmInstall("failed", "templates", kept("early"))
	failing := e.chart("templates", kept("early"), widgetCRD("failed", v1))
	write(filepath.Join(failing, "templates/bad.yaml"), "{apiVersion: v1, kind: Service, metadata: {name: bad}, spec: {ports: [{port: 99999}]}}")
	if out, err := e.Helm(t, "upgrade", "--disable-openapi-validation", "failed", failing); err == nil {
		t.Fatalf("the upgrade does not fail:\n%s", out)
	}

	listing := e.chart("templates")
	write(filepath.Join(listing, "templates/list.yaml"), "apiVersion: v1\nkind: List\nitems:\n- "+strings.ReplaceAll(strings.TrimPrefix(testcrd.Manifest(t, kept("listed")), "---\n"), "\n", "\n  "))
	e.MustHelm(t, "install", "--disable-openapi-validation", "listed", listing)

	e.helmInstall("unmarked", "templates", widgetCRD("unmarked", v1))
	e.MustKubectl(t, "", "annotate", "crd", "widgets.unmarked.test", "meta.helm.sh/release-namespace-")

	e.audit([]string{"UninstallDeletes failed", "UninstallDeletes listed", "UninstallDeletes unmarked"})
	e.MustHelm(t, "uninstall", "--wait", "kept", "failed", "listed", "unmarked")
	equal(t, "what is left", strings.Join(strings.Fields(e.MustKubectl(t, "", "get", "crds", "-ojsonpath={.items[*].spec.group}")), " "), "early.test kept.test")
}

// TestCheckForetellsWhatHelmDeletes checks each next chart of one release, with and without a right to Helm's records.
func TestCheckForetellsWhatHelmDeletes(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "helm")
	e, v1 := estate{t, pool.KubeAPIServer(t)}, testcrd.Version("v1", "a")
	used, empty, other := widgetCRD("used", v1), widgetCRD("empty", v1), widgetCRD("other", v1)
	e.helmInstall("app", "templates", used, empty)
	e.Await(t, "widgets", "get", "--raw=/apis/used.test/v1")
	must(0, e.put("used", "v1", "one", `{"a":"x"}`))
	e.ApplyManifest(t, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: guest}, rules: [{verbs: [get, list], resources: ["*"],
  apiGroups: [apiextensions.k8s.io, used.test, empty.test]}]}`)
	e.MustKubectl(t, "", "create", "clusterrolebinding", "guest", "--clusterrole=guest", "--user=guest")
	e.Await(t, "yes", "auth", "can-i", "list", "crds", "--as=guest")

	check := func(what, manifests, want string) {
		t.Helper()
		for _, as := range []string{"", "guest"} {
			code := exitYes
			if strings.Contains(want, "true") {
				code = exitNo
			}
			var found []string
			for _, f := range decode[plan.Check](t, crdpm(t, code, manifests, "check", "-f-", "-ojson", "--as", as, "--kubeconfig", e.Kubeconfig)).Findings {
				found = append(found, fmt.Sprint(f.Type, " ", f.CRD, " ", f.Blocking, " ", f.Objects))
			}
			equal(t, what+", as "+as, strings.Join(found, ", "), want)
		}
	}
	render := func(chart string) string { return e.MustHelm(t, "template", "--include-crds", chart) }
	const losesUsed, losesEmpty = "Deleted widgets.used.test true [default/one]", "Deleted widgets.empty.test false []"

	check("the same chart", render(e.chart("templates", used, empty)), "")
	check("one CRD less", render(e.chart("templates", used)), losesEmpty)
	check("none of its CRDs", render(e.chart("templates", other)), losesEmpty+", "+losesUsed)
	check("a move to crds/", render(e.chart("crds", used, empty)), losesEmpty+", "+losesUsed)
	check("a CRD as a hook", render(e.chart("templates", empty, annotated(used.DeepCopy(), "helm.sh/hook", "pre-upgrade"))), losesUsed)
	check("a file by itself", testcrd.Manifest(t, empty), "")
	stranger := e.chart("crds", empty)
	write(filepath.Join(stranger, "Chart.yaml"), "{apiVersion: v2, name: stranger, version: 1.0.0}")
	check("another chart with a copy", render(stranger), "")

	renamed := e.chart("templates", empty)
	write(filepath.Join(renamed, "Chart.yaml"), "{apiVersion: v2, name: renamed, version: 1.0.0}")
	check("another name for the chart", render(renamed), losesUsed)
	vendored := e.chart("templates", empty)
	write(filepath.Join(vendored, "templates/used.yaml"), "# Source: upstream/crds/used.yaml\n"+testcrd.Manifest(t, used))
	check("a template that names its own source", render(vendored), "")
	pasted := e.chart("crds")
	write(filepath.Join(pasted, "crds/all.yaml"), render(e.chart("templates", used, empty)))
	check("Helm's output, pasted into crds/", render(pasted), losesEmpty+", "+losesUsed)
	check("a CRD after the chart", render(e.chart("templates", empty))+"---\n"+testcrd.Manifest(t, used), losesUsed)
	second := e.chart("templates")
	write(filepath.Join(second, "templates/map.yaml"), "{apiVersion: v1, kind: ConfigMap, metadata: {name: map, labels: {app.kubernetes.io/instance: second}}}")
	e.MustHelm(t, "install", "--disable-openapi-validation", "second", second)
	crdpm(t, exitYes, render(second), "check", "-f-", "--kubeconfig", e.Kubeconfig)

	// A release deletes what its record has, even if another has taken that over.
	heir := e.chart("templates", used)
	write(filepath.Join(heir, "Chart.yaml"), "{apiVersion: v2, name: heir, version: 1.0.0}")
	e.MustHelm(t, "install", "--disable-openapi-validation", "--take-ownership", "--force-conflicts", "heir", heir)
	contains(t, crdpm(t, exitNo, render(e.chart("templates", empty)), "check", "-f-", "--kubeconfig", e.Kubeconfig), "default/app", "default/one")

	// Helm does as foretold with CRDs that move to crds/, but for one that the advice keeps.
	moved := e.chart("crds", used, empty)
	advice := crdpm(t, exitNo, render(moved), "check", "-f-", "-ojson", "--kubeconfig", e.Kubeconfig)
	e.follow(strings.Split(decode[plan.Check](t, advice).Findings[1].Message, "`")[1])
	check("the same, once it is kept", render(moved), losesEmpty)
	must(0, os.Mkdir(filepath.Join(moved, "templates"), 0o755))
	e.MustHelm(t, "upgrade", "--disable-openapi-validation", "--wait", "app", moved)
	e.Await(t, "one", "get", used.Name)
	if out := e.MustKubectl(t, "", "get", "crds", "-oname"); strings.Contains(out, empty.Name) {
		t.Errorf("Helm has not deleted %s", empty.Name)
	}
}
