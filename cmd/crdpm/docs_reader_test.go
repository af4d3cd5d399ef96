package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/internal/test/testgit"
)

// A reader has what the pages take for granted: a cluster, a registry, Git repositories and a chart repository, all on loopback.
type reader struct {
	server *testenv.Cluster
	env    []string
	// here turns the pages' addresses into those of these servers.
	here  *strings.Replacer
	files map[string]string
}

// smallGatewayAPI has the names of Gateway API, and hardly any of its fields.
func smallGatewayAPI(t *testing.T, version string, experimental bool) string {
	rule := "name: {type: string}"
	if version >= "v1.2.0" {
		rule += ", timeouts: {type: object, properties: {request: {type: string}}}"
	}
	const group = "gateway.networking.k8s.io"
	irregular := func(kind, plural, version string) *testcrd.CRD {
		crd := testcrd.New(group, kind, testcrd.Version(version, "name"))
		crd.Name, crd.Spec.Names.Plural = plural+"."+group, plural
		return crd
	}
	crds := []*testcrd.CRD{
		testcrd.New(group, "GRPCRoute", testcrd.Version("v1", "rules")),
		testcrd.New(group, "ReferenceGrant", testcrd.Version("v1beta1", "from")),
		irregular("GatewayClass", "gatewayclasses", "v1"),
		testcrd.New(group, "Gateway", testcrd.Version("v1", "gatewayClassName")),
		testcrd.New(group, "HTTPRoute", testcrd.WithSpec("v1", "{type: object, properties: {rules: {type: array, items: {type: object, properties: {"+rule+"}}}}}")),
	}
	if experimental { // The recipe has a conversion for this kind.
		crds = append(crds, irregular("BackendTLSPolicy", "backendtlspolicies", "v1alpha3"))
	}
	for _, crd := range crds {
		crd.Annotations = map[string]string{"api-approved.kubernetes.io": "unapproved", group + "/bundle-version": version}
	}
	return testcrd.Manifest(t, crds...)
}

func newReader(t *testing.T) reader {
	for _, program := range []string{"helm", "cosign", "kubeconform"} {
		testenv.Program(t, program)
	}
	host, address, server := testenv.Registry(t), testenv.FreeAddress(t), pool.KubeAPIServer(t)
	kubeconfig := joinKubeconfigs(t, map[string]string{"staging": server.Kubeconfig, "production": server.Kubeconfig, "hub": server.Kubeconfig, "eu-1": server.Kubeconfig})
	server.MustKubectl(t, "", "config", "use-context", "staging", "--kubeconfig", kubeconfig)
	for _, namespace := range []string{"cafe", "kitchen", "mesh"} {
		server.MustKubectl(t, "", "create", "namespace", namespace)
	}
	crdpm(t, exitYes, "", "install", "--kubeconfig", kubeconfig)

	// One Git repository stands in for each that the pages name, and "widgets" has the same CRDs.
	project := testgit.New(t)
	for _, version := range []string{"v1.1.0", "v1.2.0", "v1.3.0", "v2.0.0"} {
		standard, experimental := smallGatewayAPI(t, version, false), smallGatewayAPI(t, version, true)
		project.Tag(version, testgit.Files{"config/crd/standard/crds.json": standard, "deploy/crds/crds.json": standard, "config/crd/experimental/crds.json": experimental})
	}
	crdpm(t, exitYes, "", "import", "oci://"+host+"/apis/gateway-api", "--git", project.Dir, "--tags=*", "--standard=config/crd/standard",
		"--experimental=config/crd/experimental", "--version-annotation=gateway.networking.k8s.io/bundle-version")
	crdpm(t, exitYes, "", "import", "oci://"+host+"/apis/widgets", "--git", project.Dir, "--tags=!=1.3.0", "--standard=deploy/crds")
	gitconfig := fmt.Sprintf("[url %q]\n", project.Host("", "").URL)
	for _, url := range []string{"https://github.com/kubernetes-sigs/gateway-api", "https://git.example/shop/widgets", "https://git.example/widgets"} {
		gitconfig += "insteadOf = " + url + "\n"
	}

	const chart = "{apiVersion: v2, name: gadgets, version: 1.0.0}"
	current := smallGatewayAPI(t, "v1.2.0", false)
	packer := newUser(t)
	write(filepath.Join(packer.home, "gadgets/Chart.yaml"), chart)
	write(filepath.Join(packer.home, "gadgets/crds/crds.json"), current)
	packer.run(0, "", "helm", "package", "gadgets")
	packer.run(0, "", "helm", "repo", "index", ".")
	charts := httptest.NewServer(http.FileServer(http.Dir(packer.home)))
	t.Cleanup(charts.Close)

	// Whatever is not on loopback goes to this proxy, and no further.
	outside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		t.Errorf("a command tries to reach %s", request.Host)
		w.WriteHeader(http.StatusForbidden)
	}))
	t.Cleanup(outside.Close)

	const route = "apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {name: %s}\nspec: {rules: [{timeouts: {request: 5s}}]}\n"
	source, web := "oci://"+host+"/apis/gateway-api", fmt.Sprintf(route, "web")
	pinned := extension("gateway-api", source, "version: v1.2.0")
	return reader{
		server: server,
		env: []string{"KUBECONFIG=" + kubeconfig, "REGISTRY=" + host, "ADDRESS=" + address, "TOKEN=token", "COSIGN_PASSWORD=",
			"https_proxy=" + outside.URL, "http_proxy=" + outside.URL, "no_proxy=127.0.0.1,localhost",
			"PATH=" + os.Getenv("KUBEBUILDER_ASSETS") + string(os.PathListSeparator) + os.Getenv("PATH")},
		here: strings.NewReplacer("\\\n", " ", "registry.example", host, "registry.internal", host+"/internal", "127.0.0.1:5001", host,
			"helm+https://charts.example", "helm+"+charts.URL, "127.0.0.1:8484", address,
			"bin/crdpm-sandbox --kubeconfig bin/kubeconfig --registry-port 5001", "crdpm controller", "bin/crdpm ", "crdpm ",
			// These two would ask public services.
			"cosign sign", "cosign sign --yes --use-signing-config=false --tlog-upload=false", "-schema-location default", "",
			// No release is installed yet, and no controller empties a namespace.
			"helm upgrade", "helm upgrade --install --skip-crds", "kubectl delete", "kubectl delete --wait=false"),
		files: map[string]string{
			".gitconfig": gitconfig, ".kube/config": string(must(os.ReadFile(kubeconfig))),
			"apis/gateway-api.yaml": pinned, "extension.yaml": pinned, "adopt.yaml": extension("gateway-api", source, "version: v1.2.0, adopt: true"),
			"deployment.yaml": "{apiVersion: crdpm.dev/v1alpha1, kind: APIDeployment, metadata: {name: gateway-api}, spec: {template: {source: '" + source + "'}, waves: [{name: all, selector: {}}]}}",
			"apiexport.yaml":  "{apiVersion: crdpm.dev/v1alpha1, kind: APIExport, metadata: {name: widgets}, spec: {version: v1.4.0, channels: {standard: {paths: [new]}}}}",

			"old/crds.json": smallGatewayAPI(t, "v1.1.0", false), "new/crds.json": current, "config/crd/bases/crds.json": current,
			"manifests/web.yaml": web, "apps/web.yaml": web, "old.yaml": web, "new.yaml": web,
			"chart/Chart.yaml": chart, "chart/templates/web.yaml": web, "chart/crds/crds.json": current,
			"crdpm-backups/routes.yaml": `# crdpm backup: {"format":1,"export":"gateway-api","crd":"httproutes.gateway.networking.k8s.io","time":"2026-01-02T15:04:05Z"}` +
				"\n---\n" + fmt.Sprintf(route, "lost, namespace: default") + `# end of crdpm backup: {"objects":1}` + "\n",

			// The chart's CRD lacks a field that the cluster's Widget has.
			"mesh/Chart.yaml": chart, "mesh/templates/web.yaml": web,
			"mesh/crds/widgets.json": testcrd.Manifest(t, testcrd.New("example.com", "Widget", testcrd.Version("v1", "color"))),
			"widgets/crd.yaml":       testcrd.Manifest(t, testcrd.New("example.com", "Widget", testcrd.Version("v1", "color", "size"))),
			"widgets/small.yaml":     "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: small}\nspec: {size: S}\n",
		},
	}
}

// folder returns a new home with the reader's files.
func (r reader) folder(t *testing.T) string {
	dir := t.TempDir()
	must(0, os.CopyFS(filepath.Join(dir, "examples"), os.DirFS(examples)))
	for name, content := range r.files {
		write(filepath.Join(dir, name), content)
	}
	return dir
}
