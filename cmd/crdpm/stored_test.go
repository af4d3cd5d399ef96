package main

import (
	"context"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// Each folder of testdata/stored holds what one release of crdpm stored, and is never changed.
var store = flag.String("store", "", "the name of a new folder in testdata/stored for TestStore to fill")

const (
	teapotGroup    = "tea.example.com"
	onExperimental = "version: v1.0.0, channel: experimental"
	losingTimer    = "version: v1.0.0, channel: standard, accept: [{crd: " + teapotCRD + ", path: .spec.steepSeconds}]"
)

// withCache runs the CLI as a process, with its cache in a folder.
func withCache(ctx context.Context, dir, stdin string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "crdpm", args...)
	cmd.Env = append(os.Environ(), "CRDPM_CACHE_DIR="+dir)
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stderr = os.Stderr
	return cmd
}

// A snapshot is one folder of testdata/stored, and a cluster to fill it from or to open it in.
type snapshot struct {
	*testing.T
	dir    string
	server *testenv.Cluster
}

func (s snapshot) path(file string) string { return filepath.Join(s.dir, file) }

func (s snapshot) artifact() string { return "oci-layout:" + s.path("artifact") }

func (s snapshot) read(file string) string { return string(must(os.ReadFile(s.path(file)))) }

func (s snapshot) kubectl(stdin string, args ...string) string {
	s.Helper()
	return s.server.MustKubectl(s, stdin, args...)
}

func (s snapshot) save(file string, what ...string) {
	write(s.path(file), s.kubectl("", append([]string{"get", "-oyaml", "-A"}, what...)...))
}

func (s snapshot) crdpm(stdin string, args ...string) string {
	s.Helper()
	return crdpm(s.T, exitYes, stdin, append(args, "--kubeconfig", s.server.Kubeconfig)...)
}

// killApply ends a run of apply once it has reached some point.
func (s snapshot) killApply(objects string, reached func(), flags ...string) {
	killed := withCache(s.Context(), s.TempDir(), objects, append([]string{"apply", "-f-", "--kubeconfig", s.server.Kubeconfig}, flags...)...)
	must(0, killed.Start())
	reached()
	must(0, killed.Process.Kill())
	_ = killed.Wait()
}

// killConversion ends one between its first and its second write of an object.
func (s snapshot) killConversion(objects string) {
	var writes atomic.Int32
	second, killed := make(chan struct{}), make(chan struct{})
	s.server.Mutate(s, teapotGroup, func(w testenv.Write) error {
		if w.DryRun || writes.Add(1) != 2 {
			return nil
		}
		close(second)
		<-killed
		return testenv.ErrDown
	})
	s.killApply(objects, func() { <-second }, "--drain=0s", "--backup-dir", s.TempDir())
	close(killed)
}

// publishMoves adds two releases to the example. v3.0.0 renames a field, and has
// every other term too. v4.0.0 has a new API version without .spec.milk, and keeps the old one served.
func publishMoves(t *testing.T, source teapotSource) {
	original := string(must(os.ReadFile(filepath.Join(examples, "teapots/releases/v1.1.0/experimental/teapots.yaml"))))
	v3 := must(bundle.Load(strings.NewReader(strings.ReplaceAll(original, "steepSeconds", "brewSeconds")), "-")).CRDs[0]
	v3.Spec.Versions = v3.Spec.Versions[:1]
	v4 := must(bundle.Load(strings.NewReader(original), "-")).CRDs[0]
	v4.Spec.Versions = v4.Spec.Versions[:1]
	v4.Spec.Versions[0].Name = "v2"
	delete(v4.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties, "milk")

	publish := func(version string, crd bundle.CRD, terms string) {
		dir := t.TempDir()
		write(filepath.Join(dir, "teapots.json"), testcrd.Manifest(t, crd.CustomResourceDefinition))
		write(filepath.Join(dir, "apiexport.yaml"), "{apiVersion: crdpm.dev/v1alpha1, kind: APIExport, metadata: {name: teapots},"+
			" spec: {version: "+version+", channels: {experimental: {paths: [teapots.json]}}, "+terms+"}}")
		crdpm(t, exitYes, "", "publish", string(source), "-f", dir)
	}
	publish("v3.0.0", v3, `conversions: [{crd: `+teapotCRD+`, from: v1, to: v1, rules: [{from: .spec.steepSeconds, to: .spec.brewSeconds}]}],
		featureGates: [{name: Milk, crd: `+teapotCRD+`, paths: [.spec.milk]}], requires: [{export: teapots, minVersion: v1.0.0}],
		kubernetes: ">=1.30", versionAnnotation: tea.example.com/version, retracts: [{version: v1.0.1, reason: it leaks}]`)
	publish("v4.0.0", v4, `conversions: [{crd: `+teapotCRD+`, from: v1, to: v2, serveOld: true,
		rules: [{from: .spec.brewSeconds, to: .spec.steepSeconds, value: self * 2, reverse: self / 2}]}]`)
}

func TestStore(t *testing.T) {
	if *store == "" {
		t.Skip("it only runs with -store")
	}
	s := snapshot{t, filepath.Join("testdata/stored", *store), pool.KubeAPIServer(t)}
	must(0, os.Mkdir(s.dir, 0o755))
	source := newTeapotSource(t, "v1.0.0", "v1.1.0")
	publishMoves(t, source)
	with := func(spec string) string { return extension("teapots", string(source), spec) }
	crdpm(t, exitYes, "", "mirror", string(source), s.artifact())
	must(0, os.Remove(s.path("artifact/.lock")))
	write(s.path("pulled.yaml"), crdpm(t, exitYes, "", "pull", string(source)+":v1.0.0", "--channel=experimental"))

	must(0, withCache(t.Context(), s.path("cache"), with(onExperimental), "apply", "-f-", "--kubeconfig", s.server.Kubeconfig).Run())
	s.save("marked.yaml", "crd", teapotCRD)
	s.kubectl("", "create", "namespace", "cafe")
	s.kubectl(source.example("teapots/cluster/teapot-with-timer.yaml"), "create", "-f-")

	s.killApply(with(losingTimer), func() { s.server.Await(t, "crdpm.dev/fence", "get", "crd", teapotCRD, "-oyaml") })
	s.save("fenced.yaml", "crd", teapotCRD)
	s.crdpm(with(losingTimer), "apply", "-f-", "--drain=0s", "--backup-dir", s.path("backups"))

	s.crdpm(with("version: v1.1.0, channel: experimental"), "apply", "-f-", "--drain=0s")
	s.kubectl("", "patch", "-n=cafe", "teapot/breakfast", "--type=merge", `-p={"spec": {"steepSeconds": 240, "milk": "Last"}}`)
	startController(t, s.server, "--webhook-url=https://127.0.0.1:0")
	s.kubectl(with("version: v1.1.0, featureGates: {Experimental: false}")+"---\n"+source.example("teapots/cluster/waiter.yaml"), "create", "-f-")
	s.server.Await(t, "Satisfied", "get", "-n=cafe", "apirequirement/waiter", readyReason)
	s.server.Await(t, "Experimental", "get", "crdextension/teapots", "-o=jsonpath={.status.featureGates}")
	s.save("kinds.yaml", "crdextensions,apirequirements")
	s.save("gated.yaml", "crds,validatingadmissionpolicies,validatingadmissionpolicybindings", "-l", cluster.ExportLabel+"=teapots")
	s.kubectl("", "delete", "crdextensions,apirequirements", "--all", "-A")

	s.killConversion(with("version: v3.0.0"))
	s.save("bridged.yaml", "crd", teapotCRD)
	write(s.path("bridged-object.json"), string(must(s.server.Stored(t, teapotGroup, "teapots")["breakfast"].MarshalJSON())))
	s.crdpm(with("version: v3.0.0"), "apply", "-f-", "--drain=0s", "--backup-dir", t.TempDir())

	s.kubectl(with("version: v4.0.0"), "create", "-f-")
	s.server.Await(t, "v4.0.0 True", "get", "crdextension/teapots", readyAt)
	s.server.Await(t, `["v2"]`, "get", "crd", teapotCRD, "-o=jsonpath={.status.storedVersions}")
	s.save("served.yaml", "crd", teapotCRD)
	s.save("served-objects.yaml", "teapots.v2.tea.example.com")
}

func TestWhatWasStoredOpens(t *testing.T) {
	t.Parallel()
	for _, dir := range must(filepath.Glob("testdata/stored/*")) {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			s := snapshot{t, dir, pool.KubeAPIServer(t)}
			source := s.openFiles()
			s.kubectl("", "create", "namespace", "cafe")
			s.openMarks(source)
			s.openConversions(source)
		})
	}
}

// openFiles opens what needs no cluster, and returns the source that the snapshot was made from.
func (s snapshot) openFiles() (source string) {
	if crdpm(s.T, exitYes, "", "pull", s.artifact()+":v1.0.0", "--channel=experimental") != s.read("pulled.yaml") {
		s.Error("the artifact gives other manifests")
	}
	terms := crdpm(s.T, exitYes, "", "show", s.artifact()+":v3.0.0", "-ojson")
	for _, term := range []string{".spec.brewSeconds", `"Milk"`, `"minVersion": "v1.0.0"`, ">=1.30", "tea.example.com/version", "it leaks"} {
		contains(s.T, terms, term)
	}

	crdpm(s.T, exitYes, "", "validate", "--against=../../internal/kinds/crds", "-f", s.path("kinds.yaml"))
	objects := must(manifest.Load(nil, s.path("kinds.yaml")))
	source = opensWhole[v1alpha1.CrdExtension](s.T, objects[0]).Spec.Source
	opensWhole[v1alpha1.APIRequirement](s.T, objects[1])

	cache := s.TempDir()
	must(0, os.CopyFS(cache, os.DirFS(s.path("cache"))))
	offline := withCache(s.Context(), cache, "", "pull", source+":v1.0.0", "--channel=experimental", "--offline")
	if out, err := offline.Output(); string(out) != s.read("pulled.yaml") {
		s.Errorf("the cache gives other manifests: %v", err)
	}
	return source
}

// asNew returns the objects of a file as they can be created, with the snapshot's artifact in place of their source.
func (s snapshot) asNew(file, source string) string {
	return strings.ReplaceAll(identity.ReplaceAllString(s.read(file), ""), source, s.artifact())
}

var identity = regexp.MustCompile(`(?m)^ +(uid|resourceVersion): .*\n`)

func (s snapshot) replaceCRD(file, source string) {
	s.kubectl("", "delete", "crd", teapotCRD, "--ignore-not-found")
	s.kubectl(s.asNew(file, source), "create", "-f-")
	s.kubectl("", "wait", "--for=condition=Established", "crd", teapotCRD)
}

func (s snapshot) openMarks(source string) {
	s.replaceCRD("marked.yaml", source)
	s.crdpm(extension("teapots", s.artifact(), ""), "plan", "-f-", "--exit-code")
	contains(s.T, s.crdpm("", "status"), "v1.0.0   experimental")

	s.replaceCRD("fenced.yaml", source)
	contains(s.T, s.crdpm("", "status"), ".spec.steepSeconds cannot be newly set")
	s.crdpm(extension("teapots", s.artifact(), ""), "apply", "-f-")
	if strings.Contains(s.kubectl("", "get", "crd", teapotCRD, "-oyaml"), "crdpm.dev/fence") {
		s.Error("the fence stays")
	}

	s.crdpm("", "restore", "--yes", s.path("backups"))
	contains(s.T, s.kubectl("", "get", "teapots", "-A", "-oyaml"), "steepSeconds: 240")

	s.replaceCRD("gated.yaml", source)
	contains(s.T, s.crdpm("", "status"), "Experimental")
	s.crdpm(extension("teapots", s.artifact(), "featureGates: {Experimental: false}"), "plan", "-f-", "--exit-code")
	s.crdpm("", "disown", "teapots")
}

func (s snapshot) openConversions(source string) {
	const spec = "-o=jsonpath={.items[0].spec}"
	// The object comes first, since the bridge refuses new uses of its field.
	s.kubectl(teapotSource(source).example("teapots/cluster/teapot-with-timer.yaml"), "create", "-f-")
	s.kubectl(s.asNew("bridged.yaml", source), "replace", "-f-")
	apply := func(spec string) {
		s.crdpm(extension("teapots", s.artifact(), spec), "apply", "-f-", "--drain=0s", "--backup-dir", s.TempDir())
	}
	// From format 2 on, a written object carries its old form, which is tied to its uid.
	if written, err := os.ReadFile(s.path("bridged-object.json")); err == nil {
		s.server.Store(s, "/registry/"+teapotGroup+"/teapots/cafe/breakfast", written)
		s.server.Await(s, `"brewSeconds":240`, "get", "teapots", "-A", spec)
		apply("version: v1.1.0")
		contains(s.T, s.kubectl("", "get", "teapots", "-A", spec), `"steepSeconds":240`)
	}
	apply("version: v3.0.0")
	contains(s.T, s.kubectl("", "get", "teapots", "-A", spec), `"brewSeconds":240`)

	s.replaceCRD("served.yaml", source)
	s.kubectl(s.asNew("served-objects.yaml", source), "create", "-f-")
	startController(s.T, s.server, "--webhook-url=https://127.0.0.1:0")
	contains(s.T, s.server.Await(s, `"brewSeconds":240`, "get", "teapots.v1.tea.example.com", "-A", spec), `"milk":"Last"`)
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
	digests := map[string]digest.Digest{
		"v0.1.0": "sha256:aed4d069a8db7da897db4eef1a991d1cdef3f174283ee8d11f9888ade75c007c",
		"v0.2.0": "sha256:f4c9c3d83677c9ace7b467c0fb5458ac74b8ff18f9e8f165b579a827b783e1e9",
	}
	var specs []byte
	for _, crd := range kinds.InCluster() {
		specs = append(specs, must(json.Marshal(crd.Spec))...)
	}
	version := kinds.Definition(kinds.CrdExtension).Annotations["crdpm.dev/kinds-version"]
	if got := digest.FromBytes(specs); got != digests[version] {
		t.Errorf("the kinds are not those of %s: raise crdpm.dev/kinds-version, and add it here with %s", version, got)
	}
}
