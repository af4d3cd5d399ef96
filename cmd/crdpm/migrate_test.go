package main

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/internal/test/testenv"
)

func TestMigrateAnyCRD(t *testing.T) {
	t.Parallel()
	e, hook, v := estate{t, pool.KubeAPIServer(t)}, newConverter(t), testcrd.Version
	run := func(code int, args ...string) string {
		t.Helper()
		return crdpm(t, code, "", append([]string{"migrate", "--drain=0s", "--kubeconfig", e.Kubeconfig}, args...)...)
	}
	stored := func(group string) map[string]*unstructured.Unstructured { return e.Stored(t, group+".test", "widgets") }
	crd := func(group, template string) string { return e.AwaitCRD(t, "", "widgets."+group+".test", template) }
	hidden := v("v1beta1", "a", "lost")
	hidden.Served = false
	next := map[string]*testcrd.CRD{
		"fine":      hook.converts(widgetCRD("fine", v("v1", "a"), v("v1beta1", "a", "lost"))),
		"pruned":    widgetCRD("pruned", v("v1", "a"), v("v1beta1", "a", "lost")),
		"hidden":    widgetCRD("hidden", v("v1", "a"), hidden),
		"converted": hook.converts(widgetCRD("converted", v("v1", "a", "lost"), v("v1beta1", "a", "lost"))),
		"admitted":  widgetCRD("admitted", v("v1", "a", "lost"), v("v1beta1", "a", "lost")),
		"labelled":  widgetCRD("labelled", v("v1", "a", "lost"), v("v1beta1", "a", "lost")),
		"mistyped":  widgetCRD("mistyped", testcrd.WithSpec("v1", "{type: object, properties: {a: {type: string}, lost: {type: integer}}}"), v("v1beta1", "a", "lost")),
	}
	before := map[string]map[string]*unstructured.Unstructured{}
	for group, def := range next {
		e.install(widgetCRD(group, v("v1beta1", "a", "lost")))
		must(0, e.put(group, "v1beta1", "plain", `{"a":"x"}`))
		if group != "fine" {
			must(0, e.put(group, "v1beta1", "rich", `{"a":"x","lost":"y"}`))
		}
		e.install(def)
		before[group] = stored(group)
	}
	e.MustKubectl(t, "", "label", "widgets.labelled.test", "rich", "team=a")
	before["labelled"] = stored("labelled")
	e.Mutate(t, "labelled.test", func(w testenv.Write) error { w.SetLabels(nil); return nil })
	var sly, mended atomic.Bool
	e.Mutate(t, "admitted.test", func(w testenv.Write) error {
		if !mended.Load() && (!sly.Load() || !w.DryRun) {
			unstructured.RemoveNestedField(w.Object, "spec", "lost")
		}
		return nil
	})
	untouched := func(groups ...string) {
		t.Helper()
		for _, group := range groups {
			if now := stored(group); !reflect.DeepEqual(now, before[group]) || crd(group, "{.status.storedVersions[*]}") != "v1beta1 v1" {
				t.Errorf("%s has changed: %v", group, now)
			}
		}
	}
	const marks = "{.metadata.labels}{.metadata.annotations}{.metadata.generation}{.metadata.managedFields[*].manager}"
	unmarked := crd("fine", marks)

	run(exitNoAnswer)
	run(exitNoAnswer, "--all", "widgets.fine.test")
	run(exitNoAnswer, "widgets.fine.test", "widgets.missing.test")
	contains(t, run(exitYes, "--dry-run", "--drain=1h", "widgets.fine.test"), "would rewrite 1 object as v1")
	untouched(slices.Collect(maps.Keys(next))...)

	out := run(exitNo, "--all")
	contains(t, out, "widgets.fine.test: rewrote 1 object as v1",
		"widgets.pruned.test would lose .spec.lost: default/rich. Edit them, or give",
		"stored as v1beta1 would lose .spec.lost, if they have it",
		"default/rich (the conversion webhook drops or changes .spec.lost of v1beta1)",
		"default/rich (a mutating admission webhook or policy drops or changes .spec.lost)",
		"default/rich (a mutating admission webhook or policy drops or changes .metadata.labels.team)",
		"default/rich (a write would erase its managedFields")
	untouched("pruned", "hidden", "converted", "admitted", "labelled", "mistyped")

	got, want := stored("fine")["plain"], before["fine"]["plain"]
	if want.SetAPIVersion("fine.test/v1"); !reflect.DeepEqual(got, want) {
		t.Errorf("etcd has %v, want %v", got, want)
	}
	if got := crd("fine", marks+"{.status.storedVersions[*]}"); got != unmarked+"v1" {
		t.Errorf("the CRD has %s, want %sv1", got, unmarked)
	}
	again := decode[migrated](t, run(exitYes, "widgets.fine.test", "-ojson")).Migrations
	if fmt.Sprint(len(again), again[0].Done, again[0].Objects) != "1 true 0" {
		t.Errorf("a second run gives %+v", again)
	}

	// The advice gets the owner through.
	_, command, _ := strings.Cut(out, "Serve it for the migration: `")
	command, _, _ = strings.Cut(command, "`")
	e.follow(command)
	contains(t, run(exitNo, "widgets.hidden.test"), "would lose .spec.lost: default/rich")
	must(0, e.put("hidden", "v1beta1", "rich", `{"a":"x"}`))
	contains(t, run(exitYes, "widgets.hidden.test"), "rewrote 2 objects")

	// What a webhook takes although the dry run showed nothing can be restored.
	sly.Store(true)
	backups := t.TempDir()
	out, _, code := invoke(t.Context(), "", "migrate", "--drain=0s", "widgets.admitted.test", "--backup-dir", backups, "--kubeconfig", e.Kubeconfig)
	equal(t, "the exit code", code, exitNoAnswer)
	mended.Store(true)
	e.follow(strings.Trim(quoted.FindString(out), "`"))
	contains(t, fmt.Sprint(stored("admitted")["rich"]), "lost:y")

	t.Run("amid writers", func(t *testing.T) { migratesAmidWriters(estate{t, e.Cluster}) })
}

// Each writer comes between crdpm's reading of an object and its write.
func migratesAmidWriters(e estate) {
	const group, bystanders = "busy", 110
	v := testcrd.Version
	e.install(widgetCRD(group, v("v1beta1", "a"), v("v1alpha1", "a")))
	for i := range bystanders {
		must(0, e.put(group, "v1beta1", fmt.Sprint("bystander", i), `{"a":"x"}`))
	}
	for name, version := range map[string]string{"edited": "v1beta1", "deleted": "v1beta1", "followed": "v1beta1", "overtaken": "v1beta1", "orphaned": "v1alpha1"} {
		must(0, e.put(group, version, name, `{"a":"x"}`))
	}
	e.install(widgetCRD(group, v("v1", "a"), v("v1beta1", "a")))
	widgets := e.widgets(group, "v1beta1")
	edit := func(name string) {
		must(widgets.Patch(e.Context(), name, types.MergePatchType, []byte(`{"spec":{"a":"edited"}}`), metav1.PatchOptions{FieldManager: "editor"}))
	}
	writers := map[string]func(){
		"edited":    sync.OnceFunc(func() { edit("edited") }),
		"orphaned":  sync.OnceFunc(func() { edit("orphaned") }),
		"deleted":   sync.OnceFunc(func() { must(0, widgets.Delete(e.Context(), "deleted", metav1.DeleteOptions{})) }),
		"followed":  sync.OnceFunc(func() { must(0, e.put(group, "v1beta1", "added", `{"a":"x"}`)) }),
		"overtaken": sync.OnceFunc(func() { e.install(widgetCRD(group, v("v2", "a"), v("v1", "a"), v("v1beta1", "a"))) }),
	}
	e.Mutate(e.T, group+".test", func(w testenv.Write) error {
		if comeBetween := writers[w.GetName()]; comeBetween != nil && w.Manager == "crdpm" && !w.DryRun {
			comeBetween()
		}
		return nil
	})

	stdout, stderr, code := invoke(e.Context(), "", "migrate", "widgets.busy.test", "--drain=10ms", "--kubeconfig", e.Kubeconfig)
	contains(e.T, fmt.Sprint("exit ", code, "\n", stdout, stderr), "exit 0", "as v2, so that none is stored as v1beta1 or v1.",
		"Waiting out requests in flight", "Migrating widgets.busy.test: 100 of 115")
	stored := e.Stored(e.T, group+".test", "widgets")
	if stored["deleted"] != nil || stored["added"] == nil || len(stored) != bystanders+5 {
		e.Errorf("etcd has %v", slices.Sorted(maps.Keys(stored)))
	}
	for name, widget := range stored {
		want := "busy.test/v2 map[a:x]"
		if name == "edited" || name == "orphaned" {
			want = "busy.test/v2 map[a:edited]"
		}
		if got := fmt.Sprint(widget.GetAPIVersion(), " ", widget.Object["spec"]); got != want || strings.Contains(fmt.Sprint(widget.GetManagedFields()), "v1alpha1") {
			e.Errorf("etcd has %v, want %s", widget, want)
		}
	}
	if got := e.AwaitCRD(e.T, "", "widgets.busy.test", "{.status.storedVersions[*]}"); got != "v2" {
		e.Errorf("storedVersions is %s, want v2", got)
	}
}
