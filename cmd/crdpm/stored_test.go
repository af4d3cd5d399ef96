package main

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/testenv"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// Each folder of testdata/stored holds what one release of crdpm stored, and is never changed.
var store = flag.String("store", "", "the name of a new folder in testdata/stored for TestStore to fill")

const (
	onExperimental = "version: v1.0.0, channel: experimental"
	losingTimer    = "version: v1.0.0, channel: standard, accept: [{crd: " + teapotCRD + ", path: .spec.steepSeconds}]"
)

// withCache runs the CLI as a process, with its cache in a folder.
func withCache(ctx context.Context, dir, stdin string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "crdpm", args...)
	cmd.Env, cmd.Stdin, cmd.Stderr = append(os.Environ(), "CRDPM_CACHE_DIR="+dir), strings.NewReader(stdin), os.Stderr
	return cmd
}

func TestStore(t *testing.T) {
	if *store == "" {
		t.Skip("it only runs with -store")
	}
	dir := filepath.Join("testdata/stored", *store)
	must(0, os.Mkdir(dir, 0o755))
	source, server := newTeapotSource(t, "v1.0.0", "v1.1.0"), testenv.KubeAPIServer(t)
	t.Setenv("KUBECONFIG", server.Kubeconfig)
	save := func(file string, what ...string) {
		write(filepath.Join(dir, file), server.MustKubectl(t, "", append([]string{"get", "-oyaml", "-A"}, what...)...))
	}
	crdpm(t, exitYes, "", "mirror", string(source), "oci-layout:"+filepath.Join(dir, "artifact"))
	must(0, os.Remove(filepath.Join(dir, "artifact/.lock")))
	write(filepath.Join(dir, "pulled.yaml"), crdpm(t, exitYes, "", "pull", string(source)+":v1.0.0", "--channel=experimental"))

	objects := extension("teapots", string(source), onExperimental)
	must(0, withCache(t.Context(), filepath.Join(dir, "cache"), objects, "apply", "-f-").Run())
	save("marked.yaml", "crd", teapotCRD)
	server.MustKubectl(t, "", "create", "namespace", "cafe")
	server.MustKubectl(t, source.example("teapots/cluster/teapot-with-timer.yaml"), "create", "-f-")

	losing := extension("teapots", string(source), losingTimer)
	killed := withCache(t.Context(), t.TempDir(), losing, "apply", "-f-")
	must(0, killed.Start())
	server.Await(t, "crdpm.dev/fence", "get", "crd", teapotCRD, "-oyaml")
	must(0, killed.Process.Kill())
	_ = killed.Wait()
	save("fenced.yaml", "crd", teapotCRD)
	crdpm(t, exitYes, losing, "apply", "-f-", "--drain=0s", "--backup-dir", filepath.Join(dir, "backups"))

	startController(t, server)
	gated := extension("teapots", string(source), "version: v1.1.0, channel: experimental, featureGates: {Experimental: false}")
	server.MustKubectl(t, gated+"---\n"+source.example("teapots/cluster/waiter.yaml"), "create", "-f-")
	server.Await(t, "v1.1.0 True", "get", "crdextension/teapots", readyAt)
	server.Await(t, "Satisfied", "get", "-n=cafe", "apirequirement/waiter", readyReason)
	server.Await(t, "Experimental", "get", "crdextension/teapots", "-o=jsonpath={.status.featureGates}")
	save("kinds.yaml", "crdextensions,apirequirements")
	save("gated.yaml", "crds,validatingadmissionpolicies,validatingadmissionpolicybindings", "-l", cluster.ExportLabel+"=teapots")
}

func TestWhatWasStoredOpens(t *testing.T) {
	t.Parallel()
	for _, dir := range must(filepath.Glob("testdata/stored/*")) {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			server, artifact := testenv.KubeAPIServer(t), "oci-layout:"+filepath.Join(dir, "artifact")
			read := func(file string) string { return string(must(os.ReadFile(filepath.Join(dir, file)))) }
			inCluster := func(code int, stdin string, args ...string) string {
				return crdpm(t, code, stdin, append(args, "--kubeconfig", server.Kubeconfig)...)
			}
			if crdpm(t, exitYes, "", "pull", artifact+":v1.0.0", "--channel=experimental") != read("pulled.yaml") {
				t.Error("the artifact gives other manifests")
			}

			crdpm(t, exitYes, "", "validate", "--against=../../internal/kinds/crds", "-f", filepath.Join(dir, "kinds.yaml"))
			objects := must(manifest.Load(nil, filepath.Join(dir, "kinds.yaml")))
			stored := opensWhole[v1alpha1.CrdExtension](t, objects[0])
			opensWhole[v1alpha1.APIRequirement](t, objects[1])

			cache := t.TempDir()
			must(0, os.CopyFS(cache, os.DirFS(filepath.Join(dir, "cache"))))
			offline := withCache(t.Context(), cache, "", "pull", stored.Spec.Source+":v1.0.0", "--channel=experimental", "--offline")
			if out, err := offline.Output(); string(out) != read("pulled.yaml") {
				t.Errorf("the cache gives other manifests: %v", err)
			}

			create := func(file string) {
				server.MustKubectl(t, "", "delete", "crd", teapotCRD, "--ignore-not-found")
				server.MustKubectl(t, strings.NewReplacer(" resourceVersion: ", " selfLink: ", stored.Spec.Source, artifact).Replace(read(file)), "create", "-f-")
				server.MustKubectl(t, "", "wait", "--for=condition=Established", "crd", teapotCRD)
			}
			create("marked.yaml")
			inCluster(exitYes, extension("teapots", artifact, ""), "plan", "-f-", "--exit-code")
			contains(t, inCluster(exitYes, "", "status"), "v1.0.0   experimental")

			create("fenced.yaml")
			contains(t, inCluster(exitYes, "", "status"), ".spec.steepSeconds cannot be newly set")
			inCluster(exitYes, extension("teapots", artifact, ""), "apply", "-f-")
			if strings.Contains(server.MustKubectl(t, "", "get", "crd", teapotCRD, "-oyaml"), "crdpm.dev/fence") {
				t.Error("the fence stays")
			}

			server.MustKubectl(t, "", "create", "namespace", "cafe")
			inCluster(exitYes, "", "restore", "--yes", filepath.Join(dir, "backups"))
			contains(t, server.MustKubectl(t, "", "get", "teapots", "-A", "-oyaml"), "steepSeconds: 240")

			create("gated.yaml")
			contains(t, inCluster(exitYes, "", "status"), "Experimental")
			inCluster(exitYes, extension("teapots", artifact, "featureGates: {Experimental: false}"), "plan", "-f-", "--exit-code")
		})
	}
}

// opensWhole checks that the Go type has a place for everything in the object.
func opensWhole[T any](t *testing.T, o manifest.Object) T {
	var object T
	if err := o.Decode(&object); err != nil {
		t.Fatal(err)
	}
	return object
}

// `install` upgrades crdpm's own CRDs only to a higher version.
func TestKindsVersionRisesWithTheKinds(t *testing.T) {
	t.Parallel()
	digests := map[string]digest.Digest{"v0.1.0": "sha256:aed4d069a8db7da897db4eef1a991d1cdef3f174283ee8d11f9888ade75c007c"}
	extension, requirement := kinds.Definition(kinds.CrdExtension), kinds.Definition(kinds.APIRequirement)
	version := extension.Annotations["crdpm.dev/kinds-version"]
	if got := digest.FromBytes(append(must(json.Marshal(extension.Spec)), must(json.Marshal(requirement.Spec))...)); got != digests[version] {
		t.Errorf("the kinds are not those of %s: raise crdpm.dev/kinds-version, and add it here with %s", version, got)
	}
}
