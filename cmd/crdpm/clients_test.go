package main

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/crdpm/crdpm/internal/test/testcrd"
)

const operatorRole = `---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: operator}, rules: [
  {apiGroups: [apiextensions.k8s.io, example.com, crdpm.dev, admissionregistration.k8s.io], resources: ["*"], verbs: ["*"]}]}
`

func TestClientsAreShown(t *testing.T) {
	t.Parallel()
	server, dir := pool.KubeAPIServer(t), t.TempDir()
	source, old := "oci-layout:"+filepath.Join(dir, "widgets"), testcrd.Version("v1beta1")
	old.Deprecated = true
	for version, crd := range map[string]*testcrd.CRD{
		"v1.0.0": testcrd.New("example.com", "Widget", testcrd.Version("v1"), old),
		"v2.0.0": testcrd.New("example.com", "Widget", testcrd.Version("v1")),
	} {
		crdpm(t, exitYes, testcrd.Manifest(t, crd), "publish", source, "--version", version, "--standard", "-")
	}
	upgrade, admin := extension("widgets", source, "version: v2.0.0"), "--kubeconfig="+server.Kubeconfig
	crdpm(t, exitYes, extension("widgets", source, "version: v1.0.0"), "apply", "-f-", admin)

	write(filepath.Join(dir, "chart/Chart.yaml"), "{apiVersion: v2, name: app, version: 1.0.0}")
	write(filepath.Join(dir, "chart/templates/widget.yaml"), "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}")
	server.MustHelm(t, "install", "--disable-openapi-validation", "app", filepath.Join(dir, "chart"))
	widgets := must(dynamic.NewForConfig(server.Config)).Resource(schema.GroupVersionResource{Group: "example.com", Version: "v1beta1", Resource: "widgets"})
	defer must(widgets.Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0"})).Stop()
	server.AwaitWatches(t, "example.com", "widgets", "v1beta1", 1)

	shown := regexp.MustCompile(`(?s)widgets.example.com +v1 +0 +default/app\nwidgets.example.com +v1beta1 +1 +-\n.*` +
		`v1beta1 of widgets.example.com is deprecated, and is still watched`)
	for _, args := range [][]string{{"status", admin}, {"why", "widgets", "-f-", admin}} {
		if out := crdpm(t, exitYes, upgrade, args...); !shown.MatchString(out) {
			t.Errorf("%s does not show the clients:\n%s", args[0], out)
		}
	}

	server.MustKubectl(t, operatorRole, "create", "-f-")
	server.MustKubectl(t, "", "create", "serviceaccount", "operator")
	grant := func(role string) {
		server.MustKubectl(t, "", "create", "clusterrolebinding", role, "--clusterrole="+role, "--serviceaccount=default:operator")
	}
	grant("operator")
	account := server.As(t, "default", "operator")
	account.Await(t, "yes", "auth", "can-i", "list", "crds")
	operator := "--kubeconfig=" + account.Kubeconfig
	if out := crdpm(t, exitYes, "", "status", operator); !strings.Contains(out, "Cannot tell who watches") {
		t.Errorf("status does not say what it could not see:\n%s", out)
	}
	_, stderr, code := invoke(t.Context(), upgrade, "plan", "-f-", operator)
	advice, role, _ := strings.Cut(stderr, "---\n")
	if code != exitNoAnswer || !strings.Contains(advice, "accept: [{crd: widgets.example.com, apiVersion: v1beta1}]") {
		t.Fatalf("without the right to metrics, plan exits with %d:\n%s", code, stderr)
	}
	server.MustKubectl(t, role, "create", "-f-")
	grant("crdpm:metrics")
	account.Await(t, "yes", "auth", "can-i", "get", "/metrics")
	type result struct {
		Findings []struct{ Type, CRD, APIVersion string }
	}
	got := fmt.Sprint(decode[result](t, crdpm(t, exitNo, upgrade, "plan", "-f-", "-ojson", operator)).Findings)
	if want := "[{InUse widgets.example.com v1beta1}]"; got != want {
		t.Errorf("with the role that it printed, plan finds %s, want %s", got, want)
	}
}
