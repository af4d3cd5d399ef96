package cluster_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/opencontainers/go-digest"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/cluster"
)

func TestConversionsAmidOthers(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"hold off every writer":          holdsOffWriters,
		"keep each field's managers":     keepsManagers,
		"shut out a run that slept":      shutsOutSleeper,
		"wait for an equal run":          waitsForEqualRun,
		"need their backup folder first": needsBackupFolder,
		"finish a bridge of format 1":    finishesOneWayBridge,
	})
}

// withStatus returns a version whose spec and status have the given properties.
func withStatus(name, properties string) apiextensionsv1.CustomResourceDefinitionVersion {
	part := "{type: object, properties: {" + properties + "}}"
	v := testcrd.WithRoot(name, "{type: object, properties: {spec: "+part+", status: "+part+"}}")
	v.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
	return v
}

// between installs a v1alpha1 with the old properties, and returns the spec that leads to a v1 with the new.
func (w *world) between(old, now, rules string) string {
	w.publish("v1.0.0", w.crd("Widget", withStatus("v1alpha1", old)))
	w.publish("v2.0.0", w.crd("Widget", withStatus("v1", now)))
	w.apply("version: v1.0.0")
	return w.converting("v2.0.0", rules)
}

// rescaling has rules that would do harm if they met an object twice.
func (w *world) rescaling(objects ...string) string {
	const size = "size: {type: integer}"
	upgrade := w.between(size, size, "{from: .spec.size, to: .spec.size, value: self * 1024}, {from: .status.size, to: .status.size, value: self * 10}")
	for _, name := range objects {
		w.create("v1alpha1", name, "spec: {size: 1}")
		must(0, w.patch("v1alpha1", name, `{"status":{"size":1}}`, "status"))
	}
	return upgrade
}

const rescaled = `{"spec":{"size":1024},"status":{"size":10}}`

func isOfWidget(r *http.Request) bool { return strings.Contains(r.URL.Path, "/widgets/") }

// twin returns the world for another run, with requests of its own.
func (w *world) twin() *world {
	return &world{TB: w.TB, server: w.server, crds: w.crds, export: w.export, group: w.group, source: w.source, drain: w.drain, backups: w.backups}
}

func (w *world) backupCount() int {
	return len(must(filepath.Glob(filepath.Join(w.backups, "*.yaml"))))
}

func holdsOffWriters(w *world) {
	upgrade := w.between("host: {type: string}, size: {type: integer, maximum: 10}", "hostname: {type: string}, size: {type: integer}",
		"{from: .spec.host, to: .spec.hostname}, {from: .status.size, to: .status.size, value: self * 10}")
	w.create("v1alpha1", "a", "spec: {host: x}")
	must(0, w.patch("v1alpha1", "a", `{"status":{"size":1}}`, "status"))
	tried := 0
	w.intercept = func(r *http.Request) error {
		if !isOfWidget(r) {
			return nil
		}
		// This is what a controller of the old release makes of the object.
		known := must(w.widgets("v1alpha1").Get(w.Context(), "a", metav1.GetOptions{}))
		delete(known.Object["spec"].(map[string]any), "hostname")
		_, put := w.widgets("v1alpha1").Update(w.Context(), known, metav1.UpdateOptions{})
		_, create := w.widgets("v1alpha1").Create(w.Context(), w.widget("v1alpha1", "b", "spec: {size: 999}"), metav1.CreateOptions{})
		for _, err := range []error{put, create, w.patch("v1alpha1", "a", `{"status":{"size":2}}`, "status")} {
			w.wantText(fmt.Sprint(err), "retry shortly")
			tried++
		}
		return nil
	}
	plan := w.apply(upgrade)
	want(w, "told beforehand, and tried", plan.Steps[0].Conversion.RefusesWrites && tried > 0, "true")
	want(w, "the objects", w.contents("v1"), `map[a:{"spec":{"hostname":"x"},"status":{"size":10}}]`)
	want(w, "a write afterwards", w.patch("v1", "a", `{"spec":{"size":999}}`), "<nil>")
}

func keepsManagers(w *world) {
	const list = "ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [%s], " +
		"items: {type: object, required: [%[1]s], properties: {%[1]s: {type: integer}, name: {type: string}}}}"
	upgrade := w.between("image: {type: string}, size: {type: integer}, "+fmt.Sprintf(list, "num"),
		"pod: {type: object, properties: {image: {type: string}, bytes: {type: integer}}}, "+fmt.Sprintf(list, "port"),
		`{from: .spec.image, to: .spec.pod.image}, {from: .spec.size, to: .spec.pod.bytes, value: self * 2}, {from: ".spec.ports[].num", to: ".spec.ports[].port"}`)
	apply := func(version, manager, spec string) error {
		_, err := w.widgets(version).Apply(w.Context(), "a", w.widget(version, "a", "spec: "+spec), metav1.ApplyOptions{FieldManager: manager})
		return err
	}
	must(0, apply("v1alpha1", "ci", "{image: x, ports: [{num: 80, name: web}]}"))
	must(0, apply("v1alpha1", "scaler", "{size: 1, ports: [{num: 90}]}"))
	w.apply(upgrade)

	w.wantText(fmt.Sprint(apply("v1", "ci", "{pod: {image: x, bytes: 5}}")), `conflict with "scaler"`)
	must(0, apply("v1", "ci", "{pod: {image: z}}"))
	want(w, "once one has applied", w.contents("v1"), `map[a:{"spec":{"pod":{"bytes":2,"image":"z"},"ports":[{"port":90}]}}]`)
	must(0, apply("v1", "scaler", "{ports: [{port: 91}]}"))
	want(w, "once the other has", w.contents("v1"), `map[a:{"spec":{"pod":{"image":"z"},"ports":[{"port":91}]}}]`)
}

// The run sleeps from its drain on, or from its first write of an object.
func shutsOutSleeper(w *world) {
	var trials sync.WaitGroup
	for _, sleepsAt := range []func(*http.Request) bool{
		func(r *http.Request) bool { return strings.Contains(r.URL.Path, "/zz-") },
		func(r *http.Request) bool { return isOfWidget(r) && !r.URL.Query().Has("dryRun") },
	} {
		trials.Go(func() {
			w := newWorld(w, w.server)
			upgrade := w.rescaling("a", "b")
			var (
				asleep   atomic.Bool
				overtake = sync.OnceFunc(func() { w.twin().apply(upgrade) })
			)
			w.answer = func(r *http.Request) *http.Response {
				if asleep.Load() || sleepsAt(r) {
					asleep.Store(true)
					overtake()
				}
				return nil
			}
			_, err := w.run(w.Context(), w.objects(upgrade), func(*cluster.Plan) {})
			want(w, "the run", fmt.Sprint(err, asleep.Load()), "<nil> true")
			want(w, "the objects", w.contents("v1"), "map[a:"+rescaled+" b:"+rescaled+"]")
			want(w, "backups", fmt.Sprint(w.backupCount(), strings.Count(w.backedUp(), "size: 1\n")), "1 4")
		})
	}
	trials.Wait()
}

func waitsForEqualRun(w *world) {
	upgrade := w.rescaling("a")
	var (
		second  sync.WaitGroup
		other   = w.twin()
		waiting = make(chan struct{})
	)
	start := sync.OnceFunc(func() {
		second.Go(func() {
			tell := sync.OnceFunc(func() { close(waiting) })
			defer tell()
			// It waits for longer than a claim lasts without a heartbeat.
			ctx := cluster.WithProgress(w.Context(), func(p cluster.Progress) {
				if p.Task == cluster.Wait && p.Done > 4 {
					tell()
				}
			})
			plan, err := other.engine().Sync(ctx, other.objects(upgrade), func(*cluster.Plan) {})
			want(w, "the second run", fmt.Sprint(err, plan != nil && plan.OK(), other.writes.Load()), "<nil> true 0")
		})
		<-waiting
	})
	w.intercept = func(r *http.Request) error {
		if isOfWidget(r) {
			start()
		}
		return nil
	}
	w.apply(upgrade)
	second.Wait()
	want(w, "the objects", w.contents("v1"), "map[a:"+rescaled+"]")
}

func needsBackupFolder(w *world) {
	upgrade := w.rescaling("a")
	file := filepath.Join(w.backups, "file")
	must(0, os.WriteFile(file, nil, 0o600))
	w.backups = filepath.Join(file, "below")
	_, err := w.try(upgrade)
	w.wantText(fmt.Sprint(err), "no backup can be made in the folder "+w.backups)
	want(w, "writes", w.writes.Load(), "0")
}

// Its objects are not yet converted, converted, and converted but for the status.
func finishesOneWayBridge(w *world) {
	upgrade := w.rescaling("old", "new", "half")
	must(0, w.patch("v1alpha1", "new", `{"metadata":{"annotations":{"crdpm.dev/converted":"v2.0.0-2 8f5d4a3cbb5bd4ad"}},"spec":{"size":1024}}`))
	must(0, w.patch("v1alpha1", "new", `{"status":{"size":10}}`, "status"))
	status := digest.FromString(`{"size":1}`).Encoded()[:16]
	must(w.widgets("v1alpha1").Patch(w.Context(), "half", types.MergePatchType,
		[]byte(`{"metadata":{"annotations":{"crdpm.dev/converted":"v2.0.0-2 `+status+`"}},"spec":{"size":1024}}`),
		metav1.PatchOptions{FieldManager: "crdpm-for:Apply:helm"}))

	bridge := w.live("Widget")
	bridge.Spec.Versions = append(bridge.Spec.Versions, withStatus("v1", "size: {type: integer}"))
	bridge.Spec.Versions[0].Storage, bridge.Spec.Versions[1].Storage, bridge.Spec.Versions[1].Served = false, true, false
	delete(bridge.Annotations, "crdpm.dev/digest")
	bridge.Annotations["crdpm.dev/version"], bridge.Annotations["crdpm.dev/retired"] = "v2.0.0", "(bridge),v1alpha1"
	bridge.Annotations["crdpm.dev/bridge"] = `{"format":1,"id":"v2.0.0-2","from":"v1.0.0","through":"v1alpha1","rules":[` +
		`{"from":".spec.size","to":".spec.size","value":"self * 1024"},{"from":".status.size","to":".status.size","value":"self * 10"}]}`
	must(w.crds.Update(w.Context(), bridge, metav1.UpdateOptions{FieldManager: "crdpm"}))
	needs := must(w.engine().Status(w.Context(), w.objects(upgrade, "minVersion: v1.0.0", "minVersion: v2.0.0"), w.export)).Requirements
	want(w, "the old and the new release's needs", fmt.Sprint(needs[0].Satisfied, needs[1].Satisfied), "true false")

	w.apply(upgrade)
	want(w, "the objects", w.contents("v1"), fmt.Sprintf("map[half:%s new:%[1]s old:%[1]s]", rescaled))
	w.wantText(fmt.Sprint(must(w.widgets("v1").Get(w.Context(), "half", metav1.GetOptions{})).GetManagedFields()), "{helm Apply")
	want(w, "anything left to do", fmt.Sprint(w.apply(upgrade).Pending(), len(w.live("Widget").Annotations)), "false 5")
}
