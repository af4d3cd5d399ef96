package controller_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdpm/crdpm/controller"
	"github.com/crdpm/crdpm/internal/kinds"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
)

const (
	oldWidget = "spec: {target: {name: %s}}"
	newWidget = "spec: {targets: [{name: %s}, {name: tail}]}"
	stored    = migrated + " {.status.crds[0].storedVersions}"
)

// run runs a controller in this process until stop is called, or the test ends.
func (s *site) run(t *testing.T, opts controller.Options) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	opts.Drain = new(2 * time.Second)
	go func() {
		defer close(done)
		if err := controller.Run(ctx, s.account.Config, opts.WithOverlap(4*time.Second)); err != nil {
			t.Errorf("the controller has ended: %v", err)
		}
	}()
	stop = sync.OnceFunc(func() {
		cancel()
		<-done
	})
	t.Cleanup(stop)
	return stop
}

// evolve publishes two releases, and returns the spec that leads to the second with the first's version served.
func (w *world) evolve() string {
	version := func(name, spec, status string) apiextensionsv1.CustomResourceDefinitionVersion {
		v := testcrd.WithRoot(name, strings.ReplaceAll("{type: object, properties: {spec: {type: object, properties: {"+spec+
			"}}, status: {type: object, properties: {"+status+"}}}}", "STR", "{type: string}"))
		v.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
		return v
	}
	const target = "{type: object, properties: {name: STR}}"
	w.publish("v1.0.0", testcrd.New(w.group, "Widget", version("v1alpha1", "legacy: STR, relic: STR, target: "+target, "phase: STR")))
	w.publish("v2.0.0", testcrd.New(w.group, "Widget", version("v1", "extra: STR, targets: {type: array, items: "+target+"}", "state: STR, reason: STR")))
	return `version: v2.0.0, conversions: [{crd: widgets.` + w.group + `, from: v1alpha1, to: v1, serveOld: true, rules: [
		{from: .spec.target, to: .spec.targets, value: "[self]", reverse: "self[0]"}, {from: .status.phase, to: .status.state}]}]`
}

func (w *world) awaitWidget(version, name, want string) {
	w.Helper()
	w.server.AwaitObject(w, want, "/apis/"+w.group+"/"+version+"/namespaces/default/widgets/"+name, "{.spec}{.status}.")
}

func (w *world) ofCRD(path string) string {
	return w.awaitCRD("", path)
}

func TestServeOld(t *testing.T) {
	t.Parallel()
	server := newSite(t)
	w, url := newWorld(t, server), "https://"+testenv.FreeAddress(t)
	upgrade := w.evolve()

	t.Log("Without a webhook, or with one that does not answer, nothing changes.")
	stop := server.run(t, controller.Options{})
	w.extend("version: v1.0.0")
	w.awaitExtension("v1.0.0 Ready=True Installed")
	w.require("default", "resources: [{kind: Widget, versions: [v1alpha1], fields: [.spec.target]}]")
	resting := must(w.through("v1alpha1").Create(t.Context(), w.widget("v1alpha1", "resting", "spec: {target: {name: r}, legacy: l}"), metav1.CreateOptions{}))
	stopOld := w.use("v1alpha1", oldWidget)
	w.extend(upgrade)
	w.awaitExtension("v1.0.0 Ready=False Stalled=True ConversionWebhookDown")
	w.awaitStatus("--webhook-url", conditions)
	stop()
	stopLeader := server.run(t, controller.Options{LeaderElection: true, WebhookURL: url, WebhookAddress: "127.0.0.1:0"})
	w.awaitStatus("connection refused", conditions)
	if got := w.ofCRD("{.spec.conversion.strategy}"); got != "None" {
		t.Fatalf("the conversion is %s", got)
	}

	t.Log("Clients work throughout the upgrade, by a replica that does not lead.")
	stopFollower := server.run(t, controller.Options{LeaderElection: true, WebhookURL: url})
	w.awaitWidget("v1", "resting", `{"targets":[{"name":"r"}]}.`)
	stopNew := w.use("v1", newWidget)
	w.awaitExtension("v2.0.0 Ready=True Installed")
	w.awaitStatus(`True Migrated ["v1"]`, stored)
	w.awaitWidget("v1alpha1", "resting", `{"legacy":"l","target":{"name":"r"}}.`)
	w.awaitRequirement("default", "Ready=True Satisfied")

	t.Log("And throughout a rotation, although the export is suspended.")
	w.extend(upgrade + ", suspend: true")
	w.awaitExtension("v2.0.0 Ready=True Suspended")
	const caBundle = "{.spec.conversion.webhook.clientConfig.caBundle}"
	first := w.ofCRD(caBundle)
	w.kubectl("", "delete", "secret", "-n", controller.DefaultNamespace, "crdpm-webhook")
	for deadline := time.Now().Add(testenv.Patience); ; time.Sleep(500 * time.Millisecond) {
		if now := w.ofCRD(caBundle); now != first && len(now) < len(first)*3/2 {
			break
		} else if time.Now().After(deadline) {
			t.Fatal("the first certificate is still trusted")
		}
	}
	w.awaitWidget("v1alpha1", "resting", "target")
	stopOld()
	stopNew()

	t.Log("A restart needs no registry, keeps the certificate, and binds the policy on kept values.")
	w.extend(upgrade)
	w.awaitExtension("v2.0.0 Ready=True Installed")
	stopFollower()
	stopLeader()
	w.registryDown.Store(true)
	generation := w.ofCRD("{.metadata.generation}")
	w.kubectl("", "delete", "validatingadmissionpolicybinding", "crdpm-kept")
	stop = server.run(t, controller.Options{WebhookURL: url})
	server.Await(t, w.group, "get", "validatingadmissionpolicybinding", "crdpm-kept", "-o=jsonpath={.spec}")
	w.awaitWidget("v1alpha1", "resting", `{"legacy":"l","target":{"name":"r"}}.`)
	w.awaitExtension("SourceUnavailable")
	if got := w.ofCRD("{.metadata.generation}"); got != generation {
		t.Errorf("the CRD went from generation %s to %s", generation, got)
	}
	w.registryDown.Store(false)

	t.Log("It can be turned off once nothing requires or watches the old version.")
	w.kubectl("", "delete", "apirequirement", w.export)
	watcher := must(w.through("v1alpha1").Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0"}))
	w.extend(strings.Replace(upgrade, "serveOld: true", "serveOld: false", 1))
	w.awaitExtension("first upgrade what uses v1alpha1 to v1")
	watcher.Stop()
	w.awaitCRD("None true false", "{.spec.conversion.strategy} {.spec.versions[*].served}")
	w.awaitCRD("..", `{"."}{.metadata.annotations.crdpm\.dev/retired}{.metadata.annotations.crdpm\.dev/conversions}{"."}`)
	stop()
	after := must(w.through("v1").Apply(t.Context(), "resting", w.widget("v1", "resting", "spec: {extra: e}"), metav1.ApplyOptions{FieldManager: "new"}))
	if got := fmt.Sprint(after.Object["spec"], after.GetAnnotations()); after.GetUID() != resting.GetUID() ||
		!strings.HasPrefix(got, "map[extra:e targets:[map[name:r]]]") || !strings.Contains(got, `"legacy":{"set":["l"]}`) {
		t.Errorf("the widget is %v", after)
	}
}

// The sandbox's server has no Secrets, so each start has a new certificate, and here a new port too.
func TestServeOldFromTheStart(t *testing.T) {
	t.Parallel()
	embedded := testenv.Embedded(t)
	server := &site{Cluster: embedded, account: embedded}
	for _, crd := range kinds.InCluster() {
		server.Apply(t, crd)
	}
	opts := controller.Options{WebhookURL: "https://127.0.0.1:0", DisableEvents: true, BackupDir: t.TempDir()}
	stop := server.run(t, opts)
	w := newBareWorld(t, server)
	server.Await(t, "No resources", "get", "crdextensions")
	w.extend(w.evolve())
	w.awaitExtension("v2.0.0 Ready=True")

	apply := func(version, content string) {
		t.Helper()
		must(w.through(version).Apply(t.Context(), "a", w.widget(version, "a", content), metav1.ApplyOptions{FieldManager: version}))
	}
	apply("v1alpha1", "spec: {target: {name: a}, legacy: l, relic: r}")
	apply("v1", "spec: {extra: e}")
	apply("v1alpha1", "spec: {target: {name: b}, legacy: m, relic: r}")
	w.awaitWidget("v1", "a", `{"extra":"e","targets":[{"name":"b"}]}.`)
	w.awaitWidget("v1alpha1", "a", `{"legacy":"m","relic":"r","target":{"name":"b"}}.`)
	apply("v1alpha1", "spec: {target: {name: b}}")
	w.awaitWidget("v1alpha1", "a", `{"target":{"name":"b"}}.`)

	must(w.through("v1").Patch(t.Context(), "a", types.MergePatchType, []byte(`{"status":{"state":"s","reason":"r"}}`), metav1.PatchOptions{}, "status"))
	must(w.through("v1alpha1").Patch(t.Context(), "a", types.MergePatchType, []byte(`{"status":{"phase":"p"}}`), metav1.PatchOptions{}, "status"))
	w.awaitWidget("v1", "a", `{"extra":"e","targets":[{"name":"b"}]}{"reason":"r","state":"p"}.`)

	stop()
	w.registryDown.Store(true)
	server.run(t, opts)
	w.awaitWidget("v1alpha1", "a", `"target":{"name":"b"}}{"phase":"p"}.`)
}

func migratesBeforeWebhookGoes(w *world) {
	upgrade := w.evolve()
	w.extend("version: v1.0.0")
	w.awaitExtension("v1.0.0 Ready=True Installed")
	must(w.through("v1alpha1").Create(w.Context(), w.widget("v1alpha1", "a", "spec: {target: {name: x}}"), metav1.CreateOptions{}))
	// A role that only reads leaves the object stored in the old version.
	w.kubectl("", "patch", "clusterrole", "crdpm:export:"+w.export, "--type=json", `-p=[{"op":"replace","path":"/rules/0/verbs","value":["get","list"]}]`)
	w.extend(upgrade)
	w.awaitStatus("False MissingRights", migrated)

	w.extend(strings.Replace(upgrade, "serveOld: true", "serveOld: false", 1))
	w.awaitExtension("Ready=False Stalled=True MissingRights")
	w.awaitWidget("v1", "a", `{"targets":[{"name":"x"}]}.`)
	w.grantWhatIsAsked()
	w.awaitCRD(`None ["v1"]`, "{.spec.conversion.strategy} {.status.storedVersions}")
	if got := w.server.Stored(w, w.group, "widgets")["a"]; fmt.Sprint(got.Object["spec"]) != "map[targets:[map[name:x]]]" {
		w.Errorf("etcd holds %v", got)
	}
}

func goesBackFromServingOld(w *world) {
	upgrade := w.evolve()
	w.extend("version: v1.0.0")
	w.awaitExtension("v1.0.0 Ready=True Installed")
	must(w.through("v1alpha1").Create(w.Context(), w.widget("v1alpha1", "a", "spec: {target: {name: x}, legacy: l}"), metav1.CreateOptions{}))
	w.extend(upgrade)
	w.awaitStatus(`True Migrated ["v1"]`, stored)
	must(w.through("v1").Create(w.Context(), w.widget("v1", "b", fmt.Sprintf(newWidget, "b")), metav1.CreateOptions{}))
	must(w.through("v1").Create(w.Context(), w.widget("v1", "c", "spec: {extra: e}"), metav1.CreateOptions{}))

	back := strings.Replace(upgrade, "version: v2.0.0", "version: v1.0.0, rollbackFrom: v2.0.0", 1)
	w.extend(back)
	w.awaitStatus("cannot be converted at .spec.targets", conditions)
	w.awaitStatus("would lose .spec.extra", conditions)
	w.kubectl("", "delete", "widgets.v1."+w.group, "b", "c")

	w.extend(back + ", interval: 1h")
	w.awaitExtension("v1.0.0 Ready=True Installed")
	w.awaitCRD(`None ["v1alpha1"]`, "{.spec.conversion.strategy} {.status.storedVersions}")
	got := w.server.Stored(w, w.group, "widgets")["a"]
	if fmt.Sprint(got.Object["spec"], got.GetAnnotations()) != "map[legacy:l target:map[name:x]] map[]" {
		w.Errorf("etcd holds %v", got)
	}
}

func servesAChainOfVersions(w *world) {
	upgrade := w.evolve()
	w.extend(upgrade)
	w.awaitExtension("v2.0.0 Ready=True Installed")
	must(w.through("v1alpha1").Create(w.Context(), w.widget("v1alpha1", "a", "spec: {target: {name: x}, legacy: l}"), metav1.CreateOptions{}))
	must(w.through("v1").Patch(w.Context(), "a", types.MergePatchType, []byte(`{"spec":{"extra":"e"}}`), metav1.PatchOptions{}))

	w.publish("v3.0.0", testcrd.New(w.group, "Widget", testcrd.WithSpec("v2", "{type: object, properties: {names: {type: array, items: {type: string}}}}")))
	w.extend(strings.Replace(strings.TrimSuffix(upgrade, "]"), "v2.0.0", "v3.0.0", 1) + `, {crd: widgets.` + w.group + `, from: v1, to: v2, serveOld: true,
		rules: [{from: .spec.targets, to: .spec.names, value: "self.map(t, t.name)", reverse: "self.map(n, {'name': n})"}]}]`)
	w.awaitExtension("v3.0.0 Ready=True Installed")
	w.awaitStatus(`True Migrated ["v2"]`, stored)
	w.awaitWidget("v2", "a", `{"names":["x"]}.`)
	w.awaitWidget("v1", "a", `{"extra":"e","targets":[{"name":"x"}]}.`)
	w.awaitWidget("v1alpha1", "a", `{"legacy":"l","target":{"name":"x"}}.`)
}
