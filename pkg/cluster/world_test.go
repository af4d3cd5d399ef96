package cluster_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

var suite testenv.Suite

func TestMain(m *testing.M) {
	defer suite.Close()
	klog.SetLogger(logr.Discard())
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A world is one export with an API group of its own, so that many share a server.
type world struct {
	testing.TB
	server        *testenv.Cluster
	crds          apiextensions.CustomResourceDefinitionInterface
	export, group string
	source        registry.Reference
	terms         release.Terms
	drain         time.Duration
	backups       string
	cacheDir      string
	// intercept, if set, sees each request of the engine that would write, and may fail it.
	intercept func(*http.Request) error
	// answer, if set, may reply to any request in the server's place.
	answer func(*http.Request) *http.Response
	writes atomic.Int32
}

var worlds atomic.Int32

// onOneServer runs the tests side by side on the package's kube-apiserver.
func onOneServer(t *testing.T, tests map[string]func(*world)) {
	t.Parallel()
	server := suite.KubeAPIServer(t)
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newWorld(t, server))
		})
	}
}

func newWorld(t testing.TB, server *testenv.Cluster) *world {
	export := fmt.Sprint("api", worlds.Add(1))
	server.DropAtEnd(t, export+".example.com")
	return &world{
		TB:      t,
		server:  server,
		crds:    must(apiextensions.NewForConfig(server.Config)).CustomResourceDefinitions(),
		export:  export,
		backups: t.TempDir(),
		group:   export + ".example.com",
		source:  must(registry.ParseReference("oci-layout:" + t.TempDir())),
	}
}

func (w *world) crd(kind string, versions ...apiextensionsv1.CustomResourceDefinitionVersion) *testcrd.CRD {
	return testcrd.New(w.group, kind, versions...)
}

// simple returns a CRD whose one version, v1, has the given string fields.
func (w *world) simple(kind string, fields ...string) *testcrd.CRD {
	return w.crd(kind, testcrd.Version("v1", fields...))
}

func (w *world) publish(version string, crds ...*testcrd.CRD) {
	w.publishChannels(version, map[release.Channel]*bundle.Bundle{release.Standard: testcrd.Bundle(w, crds...)})
}

func (w *world) publishChannels(version string, channels map[release.Channel]*bundle.Bundle) {
	w.Helper()
	draft := &registry.Draft{Export: w.export, Version: must(release.ParseVersion(version)), Channels: channels,
		Terms: map[release.Channel]release.Terms{release.Standard: w.terms, release.Experimental: w.terms}}
	if _, err := new(registry.Client).Publish(w.Context(), w.source, draft, registry.PublishOptions{AllowBreaking: true}); err != nil {
		w.Fatal(err)
	}
}

// objects returns a CrdExtension and requirements, given the further fields of their specs as YAML.
func (w *world) objects(spec string, requirements ...string) cluster.Objects {
	const document = "---\napiVersion: crdpm.dev/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec: {%s: %q, %s}\n"
	text := fmt.Sprintf(document, "CrdExtension", w.export, "source", w.source, spec)
	for i, requirement := range requirements {
		text += fmt.Sprintf(document, "APIRequirement", fmt.Sprint("r", i), "export", w.export, requirement)
	}
	return must(cluster.Load(strings.NewReader(text), "default", "-"))
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// engine returns a new one, which knows nothing of earlier runs.
func (w *world) engine() *cluster.Engine {
	return must(cluster.New(w.config(), cluster.Options{Drain: &w.drain, BackupDir: w.backups, CacheDir: w.cacheDir}))
}

// config leads through intercept and answer.
func (w *world) config() *rest.Config {
	config := rest.CopyConfig(w.server.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") {
				w.writes.Add(1)
				if w.intercept != nil {
					if err := w.intercept(r); err != nil {
						return nil, err
					}
				}
			}
			if w.answer != nil {
				if response := w.answer(r); response != nil {
					return response, nil
				}
			}
			return next.RoundTrip(r)
		})
	})
	return config
}

func (w *world) try(spec string, requirements ...string) (*cluster.Plan, error) {
	w.writes.Store(0)
	return w.run(w.Context(), w.objects(spec, requirements...), func(*cluster.Plan) {})
}

// run does what `crdpm apply` does.
func (w *world) run(ctx context.Context, objects cluster.Objects, announce func(*cluster.Plan)) (*cluster.Plan, error) {
	engine := w.engine()
	plan, err := engine.Sync(ctx, objects, announce)
	if err == nil && len(plan.Migrations) > 0 {
		plan.Migrations, err = engine.Migrate(ctx, objects)
	}
	return plan, err
}

func (w *world) apply(spec string, requirements ...string) *cluster.Plan {
	w.Helper()
	plan, err := w.try(spec, requirements...)
	if err != nil {
		w.Fatal(err)
	}
	return plan
}

func (w *world) name(kind string) string { return strings.ToLower(kind) + "s." + w.group }

func (w *world) live(kind string) *testcrd.CRD {
	w.Helper()
	crd, err := w.crds.Get(w.Context(), w.name(kind), metav1.GetOptions{})
	if err != nil {
		w.Fatal(err)
	}
	return crd
}

func (w *world) kubectl(stdin string, args ...string) string {
	w.Helper()
	return w.server.MustKubectl(w, stdin, args...)
}

// byHand installs CRDs as a person would.
func (w *world) byHand(crds ...*testcrd.CRD) {
	w.Helper()
	for _, crd := range crds {
		w.server.Apply(w, crd)
	}
	for _, crd := range crds {
		w.server.AwaitCRD(w, "True", crd.Name, `{.status.conditions[?(@.type=="Established")].status}`)
	}
}

// want compares what the test got with what it wants, both as they print.
func want[T any](w *world, what string, got T, want string) {
	w.Helper()
	if got := fmt.Sprint(got); got != want {
		w.Errorf("%s: got %s, want %s", what, got, want)
	}
}

func (w *world) wantText(got, part string) {
	w.Helper()
	if !strings.Contains(got, part) {
		w.Errorf("%q is missing from:\n%s", part, got)
	}
}

// wantAt checks which release the CRD of each kind is marked with.
func (w *world) wantAt(version string, kinds ...string) {
	w.Helper()
	for _, kind := range kinds {
		want(w, "the release of "+kind, w.live(kind).Annotations["crdpm.dev/version"], version)
	}
}

// wantRefused checks that the export is held by the findings, and that nothing was written.
func (w *world) wantRefused(plan *cluster.Plan, findings string) {
	w.Helper()
	want(w, "findings", findingsOf(plan), findings)
	want(w, "held exports", len(plan.Held), "1")
	want(w, "writes", w.writes.Load(), "0")
}

func stepsOf(plan *cluster.Plan) (steps []string) {
	for _, step := range plan.Steps {
		plural, _, _ := strings.Cut(step.CRD, ".")
		steps = append(steps, fmt.Sprint(step.Action, " ", plural, " ", step.Version))
	}
	return steps
}

func findingsOf(plan *cluster.Plan) (findings []string) {
	for _, f := range plan.Findings {
		findings = append(findings, strings.TrimSpace(fmt.Sprint(f.Type, " ", f.Path)))
	}
	return findings
}
