package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testenv"
)

const (
	gatewayAPI = "gateway-api"
	route      = "apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {name: shop}\nspec: {hostnames: [shop.example]}"
)

// TestGatewayAPI tells the main story, with the real releases on real servers.
func TestGatewayAPI(t *testing.T) {
	t.Parallel()
	published := corpusSource(t, gatewayAPI)
	source := "oci://" + testenv.Distribution(t) + "/apis/" + gatewayAPI
	crdpm(t, exitYes, "", "mirror", published, source)
	listed := decode[history](t, crdpm(t, exitYes, "", "versions", source, "-ojson")).Versions
	for _, l := range listed {
		if len(listed) != 22 || l.channels() != "standard, experimental" {
			t.Fatalf("of %d releases, %s has %s", len(listed), l.Version, l.channels())
		}
	}
	var (
		added  = crdpm(t, exitYes, "", "add", source)
		first  = crdpm(t, exitYes, "", "require", gatewayAPI, "--name=first", "--min-version=v1.0.0")
		second = crdpm(t, exitYes, "", "require", gatewayAPI, "--name=second", "--field=HTTPRoute.spec.rules[].timeouts")
		third  = crdpm(t, exitYes, "", "require", gatewayAPI, "--name=third", "--min-version=v14.0.0")
	)
	const (
		installed = `-o=jsonpath={.status.version}/{.status.channel} {.status.conditions[?(@.type=="Ready")].status}`
		ready     = `-o=jsonpath={range .items[*]}{.metadata.name}={.status.conditions[?(@.type=="Ready")].status} {end}`
		crds      = `-o=jsonpath={range .items[*]}{.metadata.name}@{.metadata.resourceVersion} {end}`
	)

	t.Run("by the controller", func(t *testing.T) {
		server := pool.KubeAPIServer(t)
		openAPI := testenv.FreeAddress(t)
		startController(t, server, "--openapi-address="+openAPI)
		server.MustKubectl(t, added+first, "apply", "-f-")
		server.Await(t, "v1.0.0/standard True", "get", "crdextension", gatewayAPI, installed)
		server.MustKubectl(t, route, "create", "-f-")

		server.MustKubectl(t, second+third, "apply", "-f-")
		server.Await(t, "first=True second=True third=False", "get", "apirequirements", ready)
		server.Await(t, "v1.2.0/standard True", "get", "crdextension", gatewayAPI, installed)
		wantExplained(t, "http://"+openAPI)
		wantExplained(t, "http://"+openAPI+"/exports/gateway-api/v1.2.0/standard")
		wantSameSchemas(t, server, "http://"+openAPI)
		if status := crdpm(t, exitNo, "", "status", "--kubeconfig", server.Kubeconfig); !strings.Contains(status,
			"default/third needs gateway-api v14.0.0 or later, but there is no such release (the newest is v1.6.1)") {
			t.Errorf("status says:\n%s", status)
		}
		crdpm(t, exitNo, added, "apply", "-f-", "--kubeconfig", server.Kubeconfig)

		before := server.MustKubectl(t, "", "get", "crds", crds)
		server.MustKubectl(t, "", "delete", "apirequirements", "--all")
		server.MustKubectl(t, "", "delete", "crdextensions", "--all")
		// Once it has judged a newcomer, the controller has seen the deletions too.
		server.MustKubectl(t, first, "apply", "-f-")
		server.Await(t, "NoCrdExtension", "get", "apirequirements")
		if after := server.MustKubectl(t, "", "get", "crds", crds); after != before {
			t.Errorf("the CRDs changed from\n%s\nto\n%s", before, after)
		}
		server.MustKubectl(t, "", "get", "httproute", "shop")
	})

	t.Run("by apply, and then the controller", func(t *testing.T) {
		server := pool.KubeAPIServer(t)
		apply := []string{"apply", "-f-", "--drain=0s", "--kubeconfig", server.Kubeconfig}
		if out := crdpm(t, exitYes, added+first, apply...); !strings.Contains(out, "install v1.0.0 (standard)") {
			t.Errorf("apply says:\n%s", out)
		}
		server.MustKubectl(t, route, "create", "-f-")
		if out := crdpm(t, exitNo, added+first+second+third, apply...); !strings.Contains(out, "v1.0.0 (standard) -> v1.2.0 (standard)") {
			t.Errorf("apply says:\n%s", out)
		}

		served := serve(t, source+":v1.2.0")
		wantExplained(t, served)
		wantSameSchemas(t, server, served)

		before := server.MustKubectl(t, "", "get", "crds", "-l=crdpm.dev/export", crds)
		startController(t, server)
		server.MustKubectl(t, added+first, "apply", "-f-")
		server.Await(t, "v1.2.0/standard True", "get", "crdextension", gatewayAPI, installed)
		if after := server.MustKubectl(t, "", "get", "crds", "-l=crdpm.dev/export", crds); after != before {
			t.Errorf("the controller changed the CRDs from\n%s\nto\n%s", before, after)
		}
		server.MustKubectl(t, requirement("name: later", gatewayAPI, "minVersion: v1.3.0"), "apply", "-f-")
		server.Await(t, "v1.3.0/standard True", "get", "crdextension", gatewayAPI, installed)
		server.MustKubectl(t, "", "get", "httproute", "shop")
	})
}

// startController installs the controller's manifests, and runs it with nothing but KUBECONFIG.
func startController(t *testing.T, server *testenv.Cluster, flags ...string) {
	server.MustKubectl(t, crdpm(t, exitYes, "", "install", "--export"), "apply", "--server-side", "-f", "-")
	server.MustKubectl(t, "", "wait", "--for=condition=Established", "crds", "--all")

	var log strings.Builder
	cmd := exec.Command(testenv.Tether(t, must(exec.LookPath("crdpm"))), append([]string{"controller", "--drain=0s"}, flags...)...)
	cmd.Env = []string{"KUBECONFIG=" + server.Kubeconfig, "PATH=" + os.Getenv("PATH")}
	cmd.Stderr = &log
	must(0, cmd.Start())
	t.Cleanup(func() {
		must(0, cmd.Process.Signal(os.Interrupt))
		if err := cmd.Wait(); err != nil || t.Failed() {
			t.Errorf("the controller ended with %v:\n%s", err, &log)
		}
	})
}
