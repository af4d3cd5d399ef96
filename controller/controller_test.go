package controller_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
	"github.com/crdpm/crdpm/internal/test/testhealth"
	"github.com/crdpm/crdpm/pkg/bundle"
	"github.com/crdpm/crdpm/pkg/release"
	"github.com/crdpm/crdpm/registry"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A site is a kube-apiserver with the controller's manifests, and so with the guard.
type site struct {
	*testenv.Cluster
	// account has the token of the controller's ServiceAccount.
	account *testenv.Cluster
	// metrics is where the controller serves them, if it does.
	metrics string
	// health has each state of crdpm's objects, if they are recorded.
	health *testhealth.Recorder
}

func newSite(tb testing.TB, options ...testenv.Option) *site {
	server := testenv.KubeAPIServer(tb, append(options, testenv.EnforcingOwners)...)
	server.Apply(tb, controller.Deployment{}.Manifests()...)
	s := &site{Cluster: server, account: server.As(tb, controller.DefaultNamespace, "crdpm")}
	// Roles and CRDs take a moment to have effect, and a controller without them ends.
	s.account.Await(tb, "yes", "auth", "can-i", "create", "leases", "-n", controller.DefaultNamespace)
	s.account.Await(tb, "No resources found", "get", "crdextensions,apirequirements")
	return s
}

// start runs the controller on a new site, with the metrics that only one in a process can have.
// Whatever state an object gets into there is put to the health rules of Flux and Argo CD.
func start(t *testing.T) *site {
	s := newSite(t)
	s.metrics, s.health = testenv.FreeAddress(t), testhealth.Load(t, gitopsPage).Record(t, s.Config)
	s.run(t, controller.Options{MetricsAddress: s.metrics, LeaderElection: true, WebhookURL: "https://127.0.0.1:0"})
	return s
}

// A world is one export, with a registry and an API group of its own.
type world struct {
	*testing.T
	server        *site
	export, group string
	source        registry.Reference
	registryDown  atomic.Bool
	registryHeld  sync.RWMutex
	// registryAsked tells of a request that is held.
	registryAsked chan struct{}
}

func (w *world) holdRegistry() (resume func()) {
	w.registryHeld.Lock()
	resume = sync.OnceFunc(w.registryHeld.Unlock)
	w.Cleanup(resume)
	return resume
}

func (w *world) awaitRegistry() {
	if !w.registryHeld.TryRLock() {
		select {
		case w.registryAsked <- struct{}{}:
		default:
		}
		w.registryHeld.RLock()
	}
	w.registryHeld.RUnlock()
}

var worlds atomic.Int32

func newWorld(t *testing.T, server *site) *world {
	w := newBareWorld(t, server)
	namespace := &corev1.Namespace{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Namespace"}, ObjectMeta: metav1.ObjectMeta{Name: w.export}}
	server.Apply(t, append(controller.Deployment{}.RightsFor(w.export, []string{w.group}), namespace)...)
	return w
}

// newBareWorld has no namespace and no role, for a server that has only CRDs.
func newBareWorld(t *testing.T, server *site) *world {
	w := &world{T: t, server: server, export: fmt.Sprint("api", worlds.Add(1)), registryAsked: make(chan struct{}, 1)}
	w.group = w.export + ".example.com"
	next := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: testenv.Registry(t)})
	front := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if w.awaitRegistry(); w.registryDown.Load() {
			panic(http.ErrAbortHandler)
		}
		next.ServeHTTP(reply, r)
	}))
	t.Cleanup(front.Close)
	w.source = must(registry.ParseReference("oci://" + front.Listener.Addr().String() + "/" + w.export))
	return w
}

// widgets returns a CRD whose one version, v1, has the given string fields.
func (w *world) widgets(fields ...string) *testcrd.CRD {
	return testcrd.New(w.group, "Widget", testcrd.Version("v1", fields...))
}

func (w *world) publish(version string, crds ...*testcrd.CRD) {
	w.publishWith(release.Terms{}, version, crds...)
}

func (w *world) publishWith(terms release.Terms, version string, crds ...*testcrd.CRD) {
	channels := map[release.Channel]*bundle.Bundle{release.Standard: testcrd.Bundle(w, crds...)}
	draft := &registry.Draft{Export: w.export, Version: must(release.ParseVersion(version)), Channels: channels,
		Terms: map[release.Channel]release.Terms{release.Standard: terms}}
	must(new(registry.Client).Publish(w.Context(), w.source, draft, registry.PublishOptions{AllowBreaking: true}))
}

func (w *world) kubectl(stdin string, args ...string) string {
	w.Helper()
	return w.server.MustKubectl(w, stdin, args...)
}

// extend applies the CrdExtension, given the further fields of its spec as YAML.
func (w *world) extend(spec string) {
	w.Helper()
	w.server.ApplyManifest(w, fmt.Sprintf("apiVersion: crdpm.dev/v1alpha1\nkind: CrdExtension\nmetadata: {name: %s}\nspec: {source: %q, %s}",
		w.export, w.source, spec))
}

// require applies a requirement that has the export's name, in a namespace.
func (w *world) require(namespace, spec string) {
	w.Helper()
	w.server.ApplyManifest(w, fmt.Sprintf("apiVersion: crdpm.dev/v1alpha1\nkind: APIRequirement\nmetadata: {name: %s, namespace: %s}\nspec: {export: %[1]s, %[3]s}",
		w.export, namespace, spec))
}

const conditions = `{range .status.conditions[?(@.type!="Migrated")]}{.type}={.status} {end}{.status.conditions[0].reason}: {.status.conditions[0].message}`

func (w *world) awaitExtension(want string) {
	w.Helper()
	w.awaitStatus(want, "{.status.version} "+conditions)
}

func (w *world) awaitRequirement(namespace, want string) string {
	w.Helper()
	return w.server.AwaitObject(w, want, "/apis/crdpm.dev/v1alpha1/namespaces/"+namespace+"/apirequirements/"+w.export, conditions)
}

func (w *world) awaitCRD(want, template string) string {
	w.Helper()
	return w.server.AwaitCRD(w, want, "widgets."+w.group, template)
}

// awaitMetric waits for a line of the metrics, given with %q for the export.
func (w *world) awaitMetric(format string) {
	w.Helper()
	want := fmt.Sprintf(format, w.export)
	for deadline := time.Now().Add(testenv.Patience); ; time.Sleep(100 * time.Millisecond) {
		reply, err := http.Get("http://" + w.server.metrics + "/metrics")
		if err != nil {
			w.Fatal(err)
		}
		body := string(must(io.ReadAll(reply.Body)))
		reply.Body.Close()
		if strings.Contains(body, want) {
			return
		}
		if time.Now().After(deadline) {
			w.Fatalf("waited in vain for %s in:\n%s", want, body)
		}
	}
}

func TestController(t *testing.T) {
	t.Parallel()
	server := start(t)
	for name, test := range map[string]func(*world){
		"follows requirements":              followsRequirements,
		"polls for releases":                pollsForReleases,
		"retries a registry that is down":   retriesRegistry,
		"repairs through an outage":         repairsThroughOutage,
		"passes bad releases":               passesBadReleases,
		"uses Secrets":                      usesSecrets,
		"repairs a CRD":                     repairsCRD,
		"waits out another installer":       waitsOutOtherInstaller,
		"isolates what is malformed":        isolatesMalformed,
		"isolates a dependent's fault":      isolatesDependent,
		"tells of broken glass":             tellsBrokenGlass,
		"protects objects":                  protectsObjects,
		"stalls on a dead webhook":          stallsOnDeadWebhook,
		"migrates before webhook goes":      migratesBeforeWebhookGoes,
		"goes back from serving an old one": goesBackFromServingOld,
		"serves a chain of versions":        servesAChainOfVersions,
		"refuses values kept by hand":       refusesValuesKeptByHand,
		"finds what cannot be kept":         findsWhatCannotBeKept,
		"tells a blocked migration":         tellsBlockedMigration,
		"solves exports together":           solvesTogether,
		"observes, then adopts":             observesThenAdopts,
		"adopts from an owner":              adoptsFromAnOwner,
		"lives beside OLM":                  livesBesideOLM,
		"waits for approval":                waitsForApproval,
		"suspends":                          suspends,
		"verifies signatures":               verifiesSignatures,
		"gives way to a rival":              givesWay,
		"asks for a missing role":           asksForRole,
		"asks for the policy role":          asksForPolicyRole,
		"confines a tenant":                 confinesTenant,
		"passes exports that are stuck":     passesStuckExports,
		"writes nothing at rest":            writesNothingAtRest,
		"takes late CrdExtensions":          takesLateExtensions,
		"takes changes piecemeal":           takesChangesPiecemeal,
		"takes a late role":                 takesALateRole,
		"migrates with a late role":         migratesWithALateRole,
		"tells requirements at once":        tellsRequirementsAtOnce,
		"spares a successor":                sparesASuccessor,
		"follows Argo CD's waves":           followsArgoWaves,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newWorld(t, server))
		})
	}
}

func followsRequirements(w *world) {
	w.publish("v1.0.0", w.widgets())
	w.publish("v1.1.0", w.widgets("size"))
	w.require(w.export, `constraint: "<1.1"`)
	w.awaitRequirement(w.export, "Ready=False Reconciling=True NoCrdExtension")

	w.extend("")
	w.awaitExtension("v1.0.0 Ready=True Installed")
	w.awaitRequirement(w.export, "Ready=True Satisfied")
	w.server.Await(w, "Wrote 1 CRD for v1.0.0 (standard)", "get", "events", "--field-selector=involvedObject.name="+w.export)

	w.require("default", "resources: [{kind: Widget, fields: [.spec.size]}]")
	message := w.awaitRequirement("default", "Ready=False Stalled=True Unsatisfiable")
	if strings.Contains(message, w.export+"/") || !strings.Contains(message, "a requirement in another namespace needs") {
		w.Errorf("the message names its rival:\n%s", message)
	}

	w.awaitMetric(`crdpm_unsatisfied_requirements{export=%q} 1`)

	w.kubectl("", "delete", "apirequirement", "-n", w.export, w.export)
	w.awaitRequirement("default", "Ready=True Satisfied")
	w.awaitExtension("v1.1.0 Ready=True Installed")

	w.extend("version: v1.0.0")
	w.awaitExtension("v1.1.0 Ready=False Stalled=True Held")
	w.awaitMetric(`crdpm_installed_release{channel="standard",export=%q,version="v1.1.0"} 1`)
	w.awaitMetric(`crdpm_condition{export=%q,reason="Held",status="True",type="Stalled"} 1`)
}

func pollsForReleases(w *world) {
	w.publish("v1.0.0", w.widgets())
	w.extend("interval: 1s")
	w.awaitExtension("Ready=True NothingSelected")
	w.extend("interval: 1s, upgradePolicy: Latest")
	w.awaitExtension("v1.0.0 Ready=True Installed")
	w.publish("v1.1.0", w.widgets("size"))
	w.awaitExtension("v1.1.0 Ready=True Installed")
}

func retriesRegistry(w *world) {
	w.publish("v1.0.0", w.widgets())
	w.registryDown.Store(true)
	w.extend("")
	w.require("default", "")
	w.awaitExtension("Ready=False Reconciling=True SourceUnavailable: " + w.source.String() + ": cannot reach the registry")
	w.awaitRequirement("default", "Ready=False Reconciling=True Waiting")
	w.awaitMetric(`crdpm_registry_errors_total{export=%q} `)
	w.registryDown.Store(false)
	w.awaitExtension("v1.0.0 Ready=True Installed")

	w.registryDown.Store(true)
	w.require(w.export, "minVersion: v1.0.0")
	w.awaitRequirement(w.export, "Ready=True Satisfied")
}

func repairsCRD(w *world) {
	w.publish("v1.0.0", w.widgets("size"))
	w.extend("version: v1.0.0")
	w.awaitExtension("v1.0.0 Ready=True Installed")
	drift := testcrd.Manifest(w, w.widgets())
	if out, _ := w.server.Kubectl(w, drift, "apply", "--server-side", "--force-conflicts", "-f", "-"); !strings.Contains(out, "break the glass") {
		w.Errorf("the guard lets a change through: %s", out)
	}
	w.extend("version: v1.0.0, guard: false")
	w.awaitCRD("guard=false.", `guard={.metadata.labels.crdpm\.dev/guard}.`)
	w.kubectl(drift, "apply", "--server-side", "--force-conflicts", "-f", "-")
	w.awaitCRD("size", "{.spec}")
}

func waitsOutOtherInstaller(w *world) {
	w.publish("v1.0.0", w.widgets())
	w.kubectl(testcrd.Manifest(w, w.widgets("size")), "create", "-f", "-")
	w.extend("version: v1.0.0")
	w.awaitExtension("kubectl installed")
	w.kubectl("", "delete", "crd", "widgets."+w.group)
	w.awaitExtension("v1.0.0 Ready=True Installed")
}

func isolatesMalformed(w *world) {
	w.publish("v1.0.0", w.widgets())
	w.extend("version: soon")
	w.awaitExtension("Ready=False Stalled=True InvalidSpec")
	w.extend("")
	w.require(w.export, "resources: [{kind: Widget, fields: [spec.size]}]")
	w.require("default", "")
	w.awaitRequirement(w.export, "Ready=False Stalled=True InvalidSpec")
	w.awaitRequirement("default", "Ready=True Satisfied")

	// One such object would stop the controller from reading any.
	for _, interval := range []string{"1d", "0s", "99999999999h"} {
		if out, err := w.server.Kubectl(w, "", "patch", "crdextension", w.export, "--type=merge", `-p={"spec":{"interval":"`+interval+`"}}`); err == nil {
			w.Errorf("the interval %s is accepted: %s", interval, out)
		}
	}

	w.source = must(registry.ParseReference("oci-layout:" + w.TempDir()))
	w.extend("")
	w.awaitExtension("only the CLI reads folders")
}

func writesNothingAtRest(w *world) {
	w.publish("v1.0.0", w.widgets())
	w.extend("interval: 1s")
	w.require("default", "")
	w.awaitExtension("Ready=True Installed")
	w.awaitRequirement("default", "Ready=True Satisfied")
	versions := func() string {
		return w.kubectl("", "get", "crd/widgets."+w.group, "crdextension/"+w.export, "apirequirement/"+w.export, "-o=jsonpath={.items[*].metadata.resourceVersion}")
	}
	before := versions()
	time.Sleep(2500 * time.Millisecond)
	if after := versions(); after != before || len(strings.Fields(after)) != 3 {
		w.Errorf("two polls moved the resourceVersions from %s to %s", before, after)
	}
}

func solvesTogether(mesh *world) {
	base := newWorld(mesh.T, mesh.server)
	needs := func(constraint string) release.Terms {
		return release.Terms{Requires: []release.Need{{Export: base.export, Constraint: must(release.ParseConstraint(constraint)), Source: base.source.String()}}}
	}
	for _, version := range []string{"v1.0.0", "v1.1.0", "v1.2.0", "v2.0.0"} {
		base.publish(version, base.widgets())
	}
	mesh.publishWith(needs(">=1.1 <2"), "v1.0.0", mesh.widgets())
	mesh.publishWith(needs(">=2"), "v2.0.0", mesh.widgets("size"))
	mesh.publishWith(release.Terms{Kubernetes: must(release.ParseConstraint(">=1.99"))}, "v3.0.0", mesh.widgets("size"))

	mesh.extend("")
	mesh.require("default", "")
	mesh.awaitRequirement("default", fmt.Sprintf("spec: {source: %q}", base.source))
	base.extend("")
	mesh.awaitExtension("v1.0.0 Ready=True Installed")
	base.awaitExtension("v1.1.0 Ready=True Installed")

	// The dependent chooses first, and its upper bound holds the other back.
	base.extend("upgradePolicy: Latest")
	base.awaitExtension("v1.2.0 Ready=True Installed")
	base.require("default", `constraint: "<2"`)
	base.awaitRequirement("default", "Ready=True Satisfied")
	mesh.require("default", "resources: [{kind: Widget, fields: [.spec.size]}]")
	mesh.awaitRequirement("default", mesh.export+" v2.0.0 requires "+base.export+" >=2")

	base.kubectl("", "delete", "apirequirement", base.export)
	mesh.awaitRequirement("default", "Ready=True Satisfied")
	base.awaitExtension("v2.0.0 Ready=True Installed")

	base.kubectl("", "delete", "crdextension", base.export)
	mesh.awaitExtension("v2.0.0 Ready=False Reconciling=True NoCrdExtension")
}
