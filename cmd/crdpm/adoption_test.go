package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/admission/guard"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// newChart returns a chart with a release of Gateway API in crds/ or templates/, or with no folder an empty one.
func newChart(t *testing.T, folder, version string) string {
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("apiVersion: v2\nname: mesh\nversion: "+version[1:]), 0o600))
	if folder != "" {
		must(0, os.CopyFS(filepath.Join(dir, folder), os.DirFS(testenv.Shared(t, "corpus", gatewayAPI, version, "standard"))))
	}
	return dir
}

// TestAdoption takes Gateway API over from each of its usual installers.
func TestAdoption(t *testing.T) {
	t.Parallel()
	source := corpusSource(t, gatewayAPI)
	testenv.Program(t, "helm")
	server := pool.KubeAPIServer(t)
	server.Apply(t, guard.Policy(), guard.Binding())

	byHelm := func(folder string) func(*testing.T) {
		return func(t *testing.T) { server.MustHelm(t, "install", "mesh", newChart(t, folder, "v1.3.0")) }
	}
	for _, c := range testenv.Sample(t, 1, []struct {
		name, installer string
		install         func(*testing.T)
		// leave gets rid of the installer, given what adopting printed.
		leave func(t *testing.T, advice string)
	}{
		{"kubectl", "kubectl", func(t *testing.T) {
			server.MustKubectl(t, "", "apply", "-f", testenv.Shared(t, "corpus", gatewayAPI, "v1.3.0", "standard"))
		}, func(t *testing.T, _ string) {
			out, _ := server.Kubectl(t, "", "delete", "-f", testenv.Shared(t, "corpus", gatewayAPI, "v1.3.0", "standard"))
			contains(t, out, "crdpm guards")
		}},
		{"crds", "Helm, from a chart's crds/ folder", byHelm("crds"), func(t *testing.T, advice string) {
			contains(t, advice, "--skip-crds")
			server.MustHelm(t, "uninstall", "mesh")
			server.MustHelm(t, "install", "mesh", newChart(t, "crds", "v1.0.0"), "--skip-crds")
			server.MustHelm(t, "uninstall", "mesh")
		}},
		{"templates, just uninstalled", "the Helm release default/mesh", byHelm("templates"), func(t *testing.T, _ string) {
			out, _ := server.Helm(t, "upgrade", "mesh", newChart(t, "templates", "v1.0.0"), "--force-conflicts")
			contains(t, out, "crdpm guards")
			if out, err := server.Helm(t, "uninstall", "mesh"); err == nil { // Helm does not pass the reason on.
				t.Errorf("helm uninstall succeeds: %s", out)
			}
		}},
		{"templates, handed over", "the Helm release default/mesh", byHelm("templates"), func(t *testing.T, advice string) {
			command := regexp.MustCompile("`kubectl ([^`]+)`").FindStringSubmatch(advice)
			contains(t, advice, "`helm upgrade --reuse-values` the release to a chart without these CRDs")
			if command == nil {
				t.Fatalf("no hand-over in:\n%s", advice)
			}
			server.MustKubectl(t, "", strings.Fields(command[1])...)
			server.MustHelm(t, "upgrade", "mesh", newChart(t, "", "v2.0.0"))
			server.MustHelm(t, "uninstall", "mesh")
		}},
	}) {
		passed := t.Run(c.name, func(t *testing.T) {
			apply := func(code int, spec, minVersion string, args ...string) string {
				t.Helper()
				objects := extension(gatewayAPI, source, spec) + requirement("name: mesh", gatewayAPI, "minVersion: "+minVersion)
				return crdpm(t, code, objects, append(args, "apply", "-f-", "--drain=0s", "--kubeconfig", server.Kubeconfig)...)
			}
			crds := func(field string) string {
				return server.MustKubectl(t, "", "get", "crds", "-o=jsonpath={.items[*].metadata."+field+"}")
			}
			c.install(t)
			server.MustKubectl(t, "", "wait", "--for=condition=Established", "crds", "--all")
			stored := server.MustKubectl(t, route, "create", "-f-", "-o=jsonpath={.metadata.uid} {.spec.hostnames}")
			untouched, specs := crds("resourceVersion"), crds("generation")

			contains(t, apply(exitNo, "", "v1.0.0"), c.installer, "adopt: true")
			contains(t, apply(exitYes, "mode: Observe", "v1.0.0"), "v1.3.0 (standard)")
			contains(t, apply(exitNo, "mode: Observe", "v1.4.0"), "default/mesh cannot be satisfied")
			if crds("resourceVersion") != untouched {
				t.Fatal("a CRD was written without adopt: true")
			}

			advice := apply(exitYes, "adopt: true", "v1.0.0")
			contains(t, advice, "gateway-api: adopt v1.3.0 (standard)", "from "+c.installer)
			server.Await(t, "crdpm guards", "delete", "crds", "--all", "--dry-run=server")
			for _, folder := range []string{"crds", "templates"} {
				out, _ := server.Helm(t, "install", "old", newChart(t, folder, "v1.0.0"), "--force-conflicts", "--take-ownership")
				contains(t, out, "crdpm guards")
				server.MustKubectl(t, "", "delete", "secrets", "-l=owner=helm,name=old")
			}
			c.leave(t, advice)
			if got := crds("generation"); got != specs {
				t.Errorf("the generations of the CRDs went from %s to %s", specs, got)
			}

			if plan := decode[cluster.Plan](t, apply(exitYes, "", "v1.4.0", "-ojson")); plan.Selected[0].Version.String() != "v1.4.0" || len(plan.Steps) != 6 {
				t.Errorf("the upgrade selects %v, in %d steps", plan.Selected, len(plan.Steps))
			}
			contains(t, server.MustKubectl(t, "", "get", "httproute/shop", "-o=jsonpath={.metadata.uid} {.spec.hostnames}"), stored)

			crdpm(t, exitYes, "", "disown", gatewayAPI, "--kubeconfig", server.Kubeconfig)
			server.MustKubectl(t, "", "delete", "crds", "--all")
			server.MustKubectl(t, "", "delete", "secrets", "-l=owner=helm") // An uninstall that fails keeps the release's name taken.
		})
		if !passed {
			return // The next would not start on an empty cluster.
		}
	}
}
