package cluster_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
)

func TestRetreat(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"from a webhook of the old release":   retreatsFromOldWebhook,
		"not from one of the new":             passesNewWebhook,
		"from a real write that differs":      retreatsFromRealWrite,
		"from a policy":                       retreatsFromPolicy,
		"from an object that came late":       retreatsFromLateObject,
		"from a namespace that is gone":       retreatsFromLostNamespace,
		"of all CRDs together":                retreatsTogether,
		"by a run with no backup":             retreatsAfterKill,
		"from a bridge that was written over": retreatsFromBreach,
		"of an object with no room to spare":  retreatsLargeObject,
		"a resumed run backs up anew":         backsUpAnew,
		"a migration drops no field":          migratesPastWebhook,
	})
}

// renaming returns the spec that moves .spec.host, and a function that checks that all is as it was before.
func (w *world) renaming() (upgrade string, wantAsBefore func()) {
	upgrade = w.between("host: {type: string}, note: {type: string}", "hostname: {type: string}, note: {type: string}", "{from: .spec.host, to: .spec.hostname}")
	for _, name := range []string{"a", "b", "c"} {
		w.create("v1alpha1", name, "spec: {host: "+name+", note: x}")
	}
	return upgrade, w.asItIs()
}

// asItIs returns a function that checks that the Widgets and their CRD are as they are now.
func (w *world) asItIs() func() {
	tell := func() string {
		live := w.live("Widget")
		managers := map[string][]metav1.ManagedFieldsEntry{}
		for name, object := range w.server.Stored(w, w.group, "widgets") {
			managers[name] = object.GetManagedFields()
		}
		return fmt.Sprint(string(must(json.Marshal(live.Spec))), live.Labels, live.Annotations, live.Status.StoredVersions,
			w.contents("v1alpha1"), w.stored(), string(must(json.Marshal(managers))))
	}
	before := tell()
	return func() {
		w.Helper()
		want(w, "the cluster", tell(), before)
	}
}

// keepOnly drops what a webhook with Go types for these fields of the spec would.
func keepOnly(obj *unstructured.Unstructured, fields ...string) {
	drop := func(object any, but ...string) {
		known, _ := object.(map[string]any)
		maps.DeleteFunc(known, func(key string, _ any) bool { return !slices.Contains(but, key) })
	}
	drop(obj.Object, "apiVersion", "kind", "metadata", "spec", "status")
	drop(obj.Object["spec"], fields...)
}

func retreatsFromOldWebhook(w *world) {
	upgrade, wantAsBefore := w.renaming()
	w.server.Mutate(w, w.group, func(write testenv.Write) error {
		keepOnly(write.Unstructured, "host", "note")
		want(w, "only dry runs", write.DryRun, "true")
		return nil
	})
	plan := w.apply(upgrade)
	want(w, "findings", fmt.Sprint(findingsOf(plan), plan.Findings[0].Objects, plan.OK()), "[Unconvertible .spec.hostname] [default/a default/b default/c] false")
	wantAsBefore()
}

func passesNewWebhook(w *world) {
	upgrade, _ := w.renaming()
	w.server.Mutate(w, w.group, func(write testenv.Write) error {
		keepOnly(write.Unstructured, "hostname", "note")
		return unstructured.SetNestedField(write.Object, "stamped", "spec", "note")
	})
	w.apply(upgrade)
	want(w, "the objects", w.contents("v1")["a"], `{"spec":{"hostname":"a","note":"stamped"}}`)
}

func retreatsFromRealWrite(w *world) {
	upgrade, wantAsBefore := w.renaming()
	w.server.Mutate(w, w.group, func(write testenv.Write) error {
		if spec := write.Object["spec"].(map[string]any); !write.DryRun && spec["hostname"] == "c" {
			spec["hostname"] = "C"
			delete(spec, "note")
		}
		return nil
	})
	plan := w.apply(upgrade)
	want(w, "findings", fmt.Sprint(findingsOf(plan), plan.Findings[0].Objects), "[Unconvertible .spec.hostname] [default/c]")
	wantAsBefore()
}

func retreatsFromPolicy(w *world) {
	upgrade, wantAsBefore := w.renaming()
	remove := w.server.Require(w, w.group, "!has(object.spec.hostname) || object.spec.hostname != 'b'")
	for range 2 {
		plan := w.apply(upgrade)
		want(w, "findings", fmt.Sprint(findingsOf(plan), plan.Findings[0].Objects, w.backupCount()), "[Unconvertible] [default/b] 1")
		w.wantText(plan.Findings[0].Message, "ValidatingAdmissionPolicy '"+w.group+"'")
		wantAsBefore()
	}
	must(0, w.patch("v1alpha1", "a", `{"spec":{"host":"edited"}}`))
	remove()
	want(w, "without the policy", fmt.Sprint(w.apply(upgrade).OK(), w.backupCount()), "true 1")
	w.wantText(w.backedUp(), "host: edited")
}

func retreatsFromLateObject(w *world) {
	upgrade := w.withFieldsToMove()
	var wantAsBefore func()
	w.intercept = func(*http.Request) error {
		if wantAsBefore == nil {
			w.create("v1alpha1", "late", "spec: {target: {name: x, namespace: far}}")
			wantAsBefore = w.asItIs()
		}
		return nil
	}
	want(w, "findings", findingsOf(w.apply(upgrade)), "[Pruned .spec.targets[].namespace]")
	wantAsBefore()
}

// orphan leaves a Widget in a namespace that is gone, and names both alike.
func (w *world) orphan(version, content string) {
	namespaces := must(corev1client.NewForConfig(w.server.Config)).Namespaces()
	must(namespaces.Create(w.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.export}}, metav1.CreateOptions{}))
	w.kubectl(string(must(w.widget(version, w.export, content).MarshalJSON())), "create", "-n", w.export, "-f-")
	must(0, namespaces.Delete(w.Context(), w.export, metav1.DeleteOptions{}))
	going := must(namespaces.Get(w.Context(), w.export, metav1.GetOptions{}))
	going.Spec.Finalizers = nil
	must(namespaces.Finalize(w.Context(), going, metav1.UpdateOptions{}))
	w.server.Await(w, `namespaces "`+w.export+`" not found`, "label", "--dry-run=server", "-n", w.export, w.name("Widget"), w.export, "a=b")
}

func retreatsFromLostNamespace(w *world) {
	upgrade, _ := w.renaming()
	w.orphan("v1alpha1", "spec: {note: x}")
	wantAsBefore := w.asItIs()
	cause := fmt.Sprintf("%s/%[1]s (its namespace %[1]s is gone", w.export)
	w.wantText(w.apply(upgrade).Findings[0].Message, cause)
	wantAsBefore()

	w.publish("v1.1.0", w.crd("Widget", withStatus("v1", "host: {type: string}, note: {type: string}")))
	w.wantText(w.apply("version: v1.1.0").Migrations[0].Message, cause)
	want(w, "stored versions", w.live("Widget").Status.StoredVersions, "[v1alpha1 v1]")
}

func retreatsTogether(w *world) {
	crds := func(version, field string) []*testcrd.CRD {
		return []*testcrd.CRD{w.crd("Widget", testcrd.Version(version, field)), w.crd("Gadget", testcrd.Version(version, field))}
	}
	w.publish("v1.0.0", crds("v1alpha1", "a")...)
	w.publish("v2.0.0", crds("v1", "b")...)
	w.apply("version: v1.0.0")
	w.create("v1alpha1", "a", "spec: {a: x}")
	w.kubectl("---\n{apiVersion: "+w.group+"/v1alpha1, kind: Gadget, metadata: {name: g}, spec: {a: z}}", "create", "-f-")
	wantAsBefore := w.asItIs()
	w.server.Mutate(w, w.group, func(write testenv.Write) error {
		if write.GetKind() == "Gadget" && !write.DryRun {
			return errors.New("not today")
		}
		return nil
	})
	const conversion = "{crd: %s, from: v1alpha1, to: v1, rules: [{from: .spec.a, to: .spec.b}]}"
	plan := w.apply(fmt.Sprintf("version: v2.0.0, conversions: ["+conversion+", "+conversion+"]", w.name("Widget"), w.name("Gadget")))
	w.wantText(plan.Findings[0].Message, `admission webhook "hook.`+w.group+`" denied the request: not today`)
	w.wantAt("v1.0.0", "Widget", "Gadget")
	wantAsBefore()
}

// The owner thinks again after a run was killed, with one object converted and another being deleted.
func retreatsAfterKill(w *world) {
	upgrade := w.rescaling("a", "going")
	must(0, w.patch("v1alpha1", "going", `{"metadata":{"finalizers":["example.com/keep"]}}`))
	wantAsBefore := w.asItIs()
	var (
		killed atomic.Bool
		mu     sync.Mutex
	)
	w.intercept = func(r *http.Request) error {
		mu.Lock()
		defer mu.Unlock()
		if killed.Load() || strings.HasSuffix(r.URL.Path, "/going") {
			return errors.New("killed")
		}
		killed.Store(strings.HasSuffix(r.URL.Path, "/a"))
		return nil
	}
	_, err := w.try(upgrade)
	w.wantText(fmt.Sprint(err), "are refused until the next run")
	must(0, w.widgets("v1alpha1").Delete(w.Context(), "going", metav1.DeleteOptions{}))
	status := must(w.engine().Status(w.Context(), w.objects(upgrade), w.export)).Exports[0]
	want(w, "status", fmt.Sprint(status.Version, status.Converting), "v1.0.0 ["+w.name("Widget")+"]")
	example := must(w.engine().Plan(w.Context(), w.objects(upgrade))).Steps[0].Conversion
	want(w, "a plan, of the old form", fmt.Sprint(example.Before["spec"], example.After["spec"]), "map[size:1] map[size:1024]")

	w.intercept, w.backups = nil, w.TempDir()
	want(w, "retreats", w.apply("version: v1.0.0").Retreats, "["+w.name("Widget")+"]")
	wantAsBefore()
}

// killAfterFirstWrite ends a conversion once it has written the Widget a, and no other.
func (w *world) killAfterFirstWrite(upgrade string) {
	var killed atomic.Bool
	w.intercept = func(r *http.Request) error {
		if isOfWidget(r) && !strings.HasSuffix(r.URL.Path, "/a") || killed.Load() {
			return errors.New("killed")
		}
		killed.Store(isOfWidget(r))
		return nil
	}
	_, err := w.try(upgrade)
	w.wantText(fmt.Sprint(err), "are refused until the next run")
	w.intercept = nil
}

// With the guard off, something like GitOps can put the old versions back, and leave the bridge's annotation.
func retreatsFromBreach(w *world) {
	old := w.crd("Widget", withStatus("v1", "host: {type: string}, size: {type: integer}"))
	w.publish("v1.0.0", old)
	w.publish("v2.0.0", w.crd("Widget", withStatus("v1", "hostname: {type: string}, size: {type: integer}")))
	w.apply("version: v1.0.0")
	w.create("v1", "a", "spec: {host: x, size: 1}")
	w.create("v1", "b", "spec: {host: z, size: 2}")
	upgrade := strings.Replace(w.converting("v2.0.0",
		"{from: .spec.host, to: .spec.hostname}, {from: .spec.size, to: .spec.size, value: self * 1024}"), "v1alpha1", "v1", 1)
	breach := func() {
		w.killAfterFirstWrite(upgrade)
		w.kubectl("", "patch", "crd", old.Name, "--type=merge", "-p", `{"spec":{"versions":`+string(must(json.Marshal(old.Spec.Versions)))+`}}`)
		w.server.Await(w, "labeled", "label", "--dry-run=server", old.Name, "a", "a=b")
	}
	before := w.contents("v1")
	breach()
	w.apply("version: v1.0.0")
	want(w, "with no write in between", w.contents("v1"), fmt.Sprint(before))

	breach()
	must(0, w.label("v1", "a", metav1.PatchOptions{}))
	_, err := w.try(upgrade)
	w.wantText(fmt.Sprint(err), "apart from 1 object: default/a (it was written while")
	w.wantRefused(w.apply(upgrade), "[Unconvertible .spec.host]")
	w.wantText(w.backedUp(), "host: x")

	must(0, w.patch("v1", "a", `{"metadata":{"annotations":null},"spec":{"host":"x","size":1}}`))
	w.apply(upgrade)
	want(w, "the objects", w.contents("v1"), `map[a:{"spec":{"hostname":"x","size":1024}} b:{"spec":{"hostname":"z","size":2048}}]`)
}

// The new form has room for the old one, but the old form has none for itself.
func retreatsLargeObject(w *world) {
	upgrade := w.between("host: {type: string}, blob: {type: string}", "hostname: {type: string}", "{from: .spec.host, to: .spec.hostname}")
	noise := make([]byte, 640<<10)
	must(rand.NewChaCha8([32]byte{}).Read(noise))
	w.create("v1alpha1", "a", "spec: {host: x, blob: "+base64.StdEncoding.EncodeToString(noise)+"}")
	before := w.contents("v1alpha1")
	w.killAfterFirstWrite(upgrade + ", " + w.accepting(".spec.blob"))
	w.apply("version: v1.0.0")
	want(w, "the object is as it was", maps.Equal(w.contents("v1alpha1"), before), "true")
}

func backsUpAnew(w *world) {
	upgrade := w.rescaling("a")
	w.killAfterFirstWrite(upgrade)
	w.backups = w.TempDir()
	want(w, "backups", len(w.apply(upgrade).Backups), "1")
	w.wantText(w.backedUp(), "size: 1\n")
}

func migratesPastWebhook(w *world) {
	w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1alpha1", "a", "b")))
	w.publish("v2.0.0", w.simple("Widget", "a", "b"))
	w.apply("version: v1.0.0")
	w.create("v1alpha1", "known", "spec: {a: x}")
	w.create("v1alpha1", "more", "spec: {a: x, b: z}")
	var onlyReal atomic.Bool
	w.server.Mutate(w, w.group, func(write testenv.Write) error {
		if !write.DryRun || !onlyReal.Load() {
			keepOnly(write.Unstructured, "a")
		}
		return nil
	})
	w.wantText(w.apply("version: v2.0.0").Migrations[0].Message, "default/more (a mutating admission webhook or policy drops or changes .spec.b)")
	want(w, "etcd", w.stored(), `[known v1 {"a":"x"} v1 more v1alpha1 {"a":"x","b":"z"} v1alpha1]`)

	onlyReal.Store(true)
	_, err := w.try("version: v2.0.0")
	w.wantText(fmt.Sprint(err), "restore the backup "+w.backups)
	w.wantText(w.backedUp(), "b: z")
}
