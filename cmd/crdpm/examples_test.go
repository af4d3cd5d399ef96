package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testenv"
)

const (
	examples    = "../../examples"
	teapotCRD   = "teapots.tea.example.com"
	readyAt     = `-o=jsonpath={.status.version} {.status.conditions[?(@.type=="Ready")].status}`
	readyReason = `-o=jsonpath={.status.conditions[?(@.type=="Ready")].reason}`
)

// A teapotSource is a repository for releases of the example API.
type teapotSource string

func newTeapotSource(t *testing.T, versions ...string) teapotSource {
	s := teapotSource("oci://" + testenv.Registry(t) + "/apis/teapots")
	s.publish(t, versions...)
	return s
}

func (s teapotSource) publish(t *testing.T, versions ...string) {
	for _, version := range versions {
		crdpm(t, exitYes, "", "publish", string(s), "-f", filepath.Join(examples, "teapots/releases", version))
	}
}

// example returns a file of the examples, for this source and with less patience.
func (s teapotSource) example(file string) string {
	return strings.NewReplacer("oci://127.0.0.1:5001/apis/teapots", string(s), "interval: 10m", "interval: 1s").
		Replace(string(must(os.ReadFile(filepath.Join(examples, file)))))
}

func TestExampleProvider(t *testing.T) {
	t.Parallel()
	source, server := newTeapotSource(t, "v1.0.0", "v1.1.0"), pool.KubeAPIServer(t)
	startController(t, server)
	server.MustKubectl(t, source.example("provider/extension.yaml"), "apply", "-f-")
	server.Await(t, "v1.1.0 True", "get", "crdextension/teapots", readyAt)

	// A tenant reads v1alpha1, which v2.0.0 drops.
	server.MustKubectl(t, "", "create", "namespace", "cafe")
	server.MustKubectl(t, source.example("teapots/cluster/teapot.yaml")+"---\n"+source.example("teapots/cluster/waiter.yaml"), "apply", "-f-")
	server.Await(t, "Satisfied", "get", "-n=cafe", "apirequirement/waiter", readyReason)
	source.publish(t, "v2.0.0", "v1.2.0")
	server.Await(t, "v1.2.0 True", "get", "crdextension/teapots", readyAt)
	server.MustKubectl(t, "", "delete", "-n=cafe", "apirequirement/waiter")
	server.Await(t, "v2.0.0 True", "get", "crdextension/teapots", readyAt)

	server.MustKubectl(t, "", "delete", "crdextension/teapots")
	server.Await(t, "crdpm guards", "delete", "crd", teapotCRD, "--dry-run=server")
	server.MustKubectl(t, "", "get", "-n=cafe", "teapot/breakfast")
}

func TestExampleChart(t *testing.T) {
	t.Parallel()
	source := newTeapotSource(t, "v1.0.0", "v1.1.0", "v1.2.0")
	server := pool.KubeAPIServer(t)
	install := []string{"upgrade", "--install", "brewer", filepath.Join(examples, "chart"), "--wait"}
	contains(t, server.MustHelm(t, install...), "This cluster has no crdpm")

	startController(t, server)
	out, err := server.Helm(t, append(install, "--timeout=3s")...)
	contains(t, out, "APIRequirement")
	if err == nil {
		t.Fatalf("helm does not wait for a requirement that nothing meets:\n%s", out)
	}

	server.MustKubectl(t, source.example("teapots/cluster/extension.yaml"), "apply", "-f-")
	server.MustHelm(t, "uninstall", "brewer")
	server.MustHelm(t, install...)
	contains(t, server.MustKubectl(t, "", "get", "crd", teapotCRD, "-oyaml"), "crdpm.dev/version: v1.1.0")

	server.MustHelm(t, "uninstall", "brewer")
	server.MustKubectl(t, "", "get", "teapots")
}

func TestExampleTwoClusters(t *testing.T) {
	t.Parallel()
	source := newTeapotSource(t, "v1.0.0")
	staging := pool.KubeAPIServer(t)
	production := pool.KubeAPIServer(t)
	file := source.example("two-clusters/extension.yaml")
	for _, server := range []*testenv.Cluster{staging, production} {
		startController(t, server)
		server.MustKubectl(t, file, "apply", "-f-")
		server.Await(t, "v1.0.0 True", "get", "crdextension/teapots", readyAt)
	}

	// Whoever sees v1.1.0 has seen v2.0.0.
	source.publish(t, "v2.0.0", "v1.1.0")
	staging.Await(t, "v1.1.0 True", "get", "crdextension/teapots", readyAt)
	production.Await(t, "v1.1.0 True", "get", "crdextension/teapots", readyAt)

	staging.MustKubectl(t, strings.Replace(file, `"<2"`, `"<3"`, 1), "apply", "-f-")
	staging.Await(t, "v2.0.0 True", "get", "crdextension/teapots", readyAt)
	kubeconfig := joinKubeconfigs(t, map[string]string{"staging": staging.Kubeconfig, "production": production.Kubeconfig})
	contains(t, crdpm(t, exitYes, "", "status", "--kubeconfig", kubeconfig, "--context=staging,production"), `CONTEXT     teapots  SATISFIED  GUARD
staging     v2.0.0   0/0        on
production  v1.1.0   0/0        on
`)
}
