package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/crdpm/crdpm/internal/catalog/validate"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/diff"
)

// installCRDs leaves out the release's policies, which validate knows nothing of.
func installCRDs(tb testing.TB, server *testenv.Cluster, folder string) {
	var crds strings.Builder
	for _, crd := range must(bundle.Load(nil, folder)).CRDs {
		crds.Write(crd.JSON)
	}
	server.MustKubectl(tb, "", "delete", "crds", "--all")
	server.MustKubectl(tb, crds.String(), "create", "-f-")
	server.MustKubectl(tb, "", "wait", "--for=condition=Established", "crds", "--all")
}

// The examples of both channels meet the CRDs of each, so that some kinds and fields are unknown.
func TestValidateAgreesWithTheServer(t *testing.T) {
	t.Parallel()
	releases := must(filepath.Glob(testenv.Shared(t, "corpus", gatewayAPI, "*", "examples")))
	server, namespaces := pool.KubeAPIServer(t), map[string]bool{"": true, "default": true}
	for _, examples := range testenv.Sample(t, 1, releases) {
		// Each object gets a file of its own, by whose name kubectl tells its errors.
		dir, release := t.TempDir(), filepath.Dir(examples)
		origins := map[string]manifest.Origin{}
		for _, folder := range []string{"examples", "invalid-examples"} {
			must(0, filepath.WalkDir(filepath.Join(release, folder), func(path string, _ fs.DirEntry, err error) error {
				if err != nil || !manifest.HasExtension(path) {
					return err
				}
				for _, o := range must(manifest.Load(nil, path)) {
					if !strings.HasPrefix(o.APIVersion, "gateway.networking.") {
						continue
					}
					if !namespaces[o.Namespace] {
						namespaces[o.Namespace] = true
						server.MustKubectl(t, "", "create", "namespace", o.Namespace)
					}
					file := filepath.Join(dir, fmt.Sprint(len(origins), ".json"))
					origins[file] = o.Origin
					must(0, os.WriteFile(file, o.JSON, 0o600))
				}
				return nil
			}))
		}
		for _, channel := range []string{"standard", "experimental"} {
			if !takes(t, server, gatewayAPI, filepath.Base(release)+"/"+channel) {
				continue
			}
			installCRDs(t, server, filepath.Join(release, channel))
			theirs, _ := server.Kubectl(t, "", "create", "--dry-run=server", "-f", dir)
			ours := decode[validate.Report](t, crdpm(t, exitNo, "", "validate", "--against", filepath.Join(release, channel), "-f", dir, "-ojson"))
			refused := map[string]string{}
			for _, problem := range ours.Errors {
				refused[problem.File] = problem.Path + ": " + problem.Reason
			}
			for file, origin := range origins {
				// Standard has no kind in the group of experimental kinds, so that is another API to it.
				foreign := channel == "standard" && strings.Contains(string(must(os.ReadFile(file))), `"apiVersion":"gateway.networking.x-k8s.io`)
				if strings.Contains(theirs, `"`+file+`"`) != (refused[file] != "" || foreign) {
					t.Errorf("%s, against %s: validate says %q, and the server the opposite", origin, channel, refused[file])
				}
			}
			t.Logf("%s %s: %d valid, %d invalid, %d passed over", filepath.Base(release), channel, ours.Valid, ours.Invalid, ours.Skipped)
		}
	}
}

func TestThereAndBackThroughKCP(t *testing.T) {
	t.Parallel()
	const project = "cert-manager"
	source, versions := sampledSource(t, project, 2)
	for _, version := range versions {
		original := must(bundle.Load(nil, testenv.Shared(t, "corpus", project, version, "standard")))
		back := must(bundle.Load(strings.NewReader(crdpm(t, exitYes, "", "pull", source+":"+version, "--format=kcp")), "-"))
		if changes := diff.Compare(original.CRDs, back.CRDs); len(changes) > 0 {
			t.Errorf("%s comes back with %+v", version, changes)
		}
	}
}

// BenchmarkValidate times 10,000 HTTPRoutes, and then kubectl's dry run of them.
func BenchmarkValidate(b *testing.B) {
	crds := testenv.Shared(b, "corpus", gatewayAPI, "v1.3.0", "standard")
	file := filepath.Join(b.TempDir(), "routes.yaml")
	var routes strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&routes, `---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: route-%d
spec:
  parentRefs: [{name: edge}]
  hostnames: [shop-%[1]d.example]
  rules:
    - matches: [{path: {type: PathPrefix, value: /api}}]
      backendRefs: [{name: api, port: 8080}]
`, i)
	}
	must(0, os.WriteFile(file, []byte(routes.String()), 0o600))
	for b.Loop() {
		if stdout, stderr, code := invoke(b.Context(), "", "validate", "--against", crds, "-f", file); code != exitYes {
			b.Fatal(stdout, stderr)
		}
	}
	ours := b.Elapsed() / time.Duration(b.N)

	server := testenv.KubeAPIServer(b)
	installCRDs(b, server, crds)
	start := time.Now()
	server.MustKubectl(b, "", "create", "--dry-run=server", "-f", file)
	b.ReportMetric(float64(time.Since(start))/float64(ours), "times-kubectl's-speed")
}
