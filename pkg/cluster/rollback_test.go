package cluster_test

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/store/backup"
	"github.com/crdpm/crdpm/internal/store/restore"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/cluster"
)

func TestRollbacks(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"let an accepted loss be restored":     restoresAfterRollback,
		"let it be restored past a conversion": restoresAfterConversion,
		"drop an upgrade that was cut off":     dropsHalfAnUpgrade,
		"are held by a watcher":                heldByWatcher,
		"lower the floor under retained CRDs":  lowersFloor,
		"are checked and approved":             checksRollback,
		"are finished after any write":         finishesRollback,
		"move fields back, and up again":       movesBack,
		"convert a value once each way":        convertsBackOnce,
		"need the release that is left":        needsReleaseToLeave,
		"adopt first":                          adoptsAndGoesBack,
	})
}

const back = "version: v1.0.0, rollbackFrom: v2.0.0"

func (w *world) wantInstalled(version string) {
	w.Helper()
	want(w, "the status", must(w.engine().Status(w.Context(), cluster.Objects{}, w.export)).Exports[0].Version, version)
	plan := must(w.engine().Plan(w.Context(), w.objects("")))
	want(w, "the floor, and anything to do", fmt.Sprint(plan.Selected[0].Version, " ", plan.Pending()), version+" false")
}

func restoresAfterRollback(w *world) {
	w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1alpha1", "a", "b")))
	w.publish("v2.0.0", w.simple("Widget", "b"))
	w.apply("version: v1.0.0")
	w.create("v1alpha1", "one", "spec: {a: x, b: z}")
	first := fmt.Sprint(w.contents("v1alpha1"))
	w.apply("version: v2.0.0, " + w.accepting(".spec.a"))
	w.apply(back)
	want(w, "etcd", fmt.Sprint(w.stored(), w.live("Widget").Status.StoredVersions), `[one v1alpha1 {"b":"z"} v1alpha1] [v1alpha1]`)

	want(w, "the outcome", w.restore(), "Restored")
	want(w, "the objects", w.contents("v1alpha1"), first)
}

func restoresAfterConversion(w *world) {
	const size = "size: {type: integer}"
	upgrade := w.between(size+", host: {type: string}, note: {type: string}", size+", hostname: {type: string}",
		"{from: .spec.size, to: .spec.size, value: self * 1024, reverse: self / 1024}, {from: .spec.host, to: .spec.hostname}") + ", " + w.accepting(".spec.note")
	w.create("v1alpha1", "one", "spec: {size: 1, host: x, note: precious}")
	first := fmt.Sprint(w.contents("v1alpha1"))
	w.apply(upgrade)
	w.apply(strings.Replace(upgrade, "version: v2.0.0", back, 1))
	want(w, "what is left", w.contents("v1alpha1"), `map[one:{"spec":{"host":"x","size":1}}]`)

	want(w, "the outcome", w.restore(), "Restored")
	want(w, "the objects", w.contents("v1alpha1"), first)
	w.apply(upgrade)
	want(w, "backups, of which none replaces another", w.backupCount(), "3")
}

// dropsHalfAnUpgrade has the Gadget at the later release, and the Widget converted under a bridge.
func dropsHalfAnUpgrade(w *world) {
	w.publish("v1.0.0", w.simple("Gadget"), w.simple("Widget", "old"))
	w.declaring("[{from: .spec.old, to: .spec.new}]")
	w.publish("v2.0.0", w.simple("Gadget", "a"), w.simple("Widget", "new"))
	w.apply("version: v1.0.0")
	w.create("v1", "one", "spec: {old: x}")
	w.killAfter("convertObjects", "version: v2.0.0")
	w.kubectl("", "annotate", "--overwrite", "crd", w.name("Gadget"), "crdpm.dev/version=v2.0.0", "crdpm.dev/digest-")

	want(w, "OK", w.apply(back).OK(), "true")
	want(w, "backups, since nothing is converted a second time", w.backupCount(), "1")
	w.wantInstalled("v1.0.0")
	want(w, "the objects", w.contents("v1"), `map[one:{"spec":{"old":"x"}}]`)
	must(0, w.patch("v1", "one", `{"spec":{"old":"y"}}`))
}

func heldByWatcher(w *world) {
	w.retiring()
	w.apply(toOnlyNew)
	stop := w.watch("v1")
	held := w.apply(back)
	w.wantRefused(held, "[InUse]")
	w.wantText(held.Held[0].Message, "first go to v1.2.0 (standard), which serves both v1 and v1alpha1")

	w.apply("version: v1.2.0, rollbackFrom: v2.0.0")
	stop()
	w.apply("version: v1.0.0, rollbackFrom: v1.2.0")
	w.wantInstalled("v1.0.0")
}

func lowersFloor(w *world) {
	w.terms.VersionAnnotation = "example.com/version"
	notedV2 := func(c *testcrd.CRD) *testcrd.CRD {
		c.Annotations = map[string]string{w.terms.VersionAnnotation: "v2.0.0"}
		return c
	}
	w.publish("v1.0.0", w.simple("Widget", "a"))
	w.publish("v1.1.0", w.simple("Widget", "a"), w.simple("Gadget", "a"))
	w.publish("v2.0.0", notedV2(w.simple("Widget", "a", "b")), notedV2(w.simple("Gadget", "a", "b")), w.simple("Gizmo"))
	w.apply("version: v2.0.0")
	w.byHand(notedV2(w.simple("Widget", "a", "b"))) // The annotation has a second manager.

	for _, spec := range []string{"version: v1.0.0", "version: v1.0.0, rollbackFrom: v1.1.0"} {
		plan := w.apply(spec)
		w.wantRefused(plan, "[]")
		w.wantText(plan.Held[0].Message, "`rollbackFrom: v2.0.0`")
	}
	want(w, "steps", stepsOf(w.apply(back)), "[Update widgets v1.0.0 Mark gadgets v1.0.0 Mark gizmos v1.0.0]")
	w.wantAt("v2.0.0", "Gadget", "Gizmo")
	w.wantInstalled("v1.0.0")
	want(w, "a second run", fmt.Sprint(w.apply(back).OK(), w.writes.Load()), "true 0")

	must(0, w.crds.Delete(w.Context(), w.name("Widget"), metav1.DeleteOptions{}))
	w.kubectl("", "wait", "--for=delete", "crd", w.name("Widget"))
	want(w, "a repair", stepsOf(w.apply("")), "[Create widgets v1.0.0]")

	w.byHand(notedV2(w.simple("Gadget", "a", "b")))
	want(w, "steps", stepsOf(w.apply("version: v1.1.0, rollbackFrom: v2.0.0")), "[Update gadgets v1.1.0 Mark widgets v1.1.0]")
	w.wantInstalled("v1.1.0")
	w.apply("upgradePolicy: Latest, rollbackFrom: v2.0.0")
	w.wantInstalled("v2.0.0")
	want(w, "a leftover rollbackFrom", w.apply("version: '>=1', rollbackFrom: v2.0.0").Pending(), "false")
	want(w, "the mark", w.live("Gizmo").Annotations["crdpm.dev/rolled-back-to"], "")
}

func checksRollback(w *world) {
	w.publish("v1.0.0", w.simple("Widget", "a"))
	w.publish("v2.0.0", w.simple("Widget", "a", "b"))
	accepted := ", mode: Manual, " + w.accepting(".spec.b")
	stale := w.apply("version: v1.0.0" + accepted).Waiting[0].ID
	w.apply("version: v2.0.0")
	w.create("v1", "one", "spec: {a: x, b: z}")

	w.wantRefused(w.apply(back), "[Pruned .spec.b]")
	w.wantRefused(w.apply(back+accepted, "resources: [{kind: Widget, fields: [.spec.b]}]"), "[]")
	waiting := w.apply(back + accepted + ", approvedPlan: " + stale).Waiting
	w.wantAt("v2.0.0", "Widget")
	want(w, "the fence", w.apply(back + accepted + ", approvedPlan: " + waiting[0].ID).Steps[0].Fence, "[.spec.b]")
	w.wantInstalled("v1.0.0")
	w.wantText(w.backedUp(), "b: z")
}

// finishesRollback has a CRD of a release in between, which would be the floor if the last to be written decided.
func finishesRollback(w *world) {
	w.publish("v1.0.0", w.simple("Widget", "a"), w.simple("Gadget"))
	w.publish("v1.1.0", w.simple("Widget", "a"), w.simple("Gadget"), w.simple("Gizmo"))
	w.publish("v2.0.0", w.simple("Widget", "a"), w.simple("Doodad"))
	for _, last := range []string{"Widget", "Gadget", "Gizmo", "Doodad"} {
		w.apply("version: v1.1.0")
		w.apply("version: v2.0.0")
		w.intercept = func(r *http.Request) error {
			if strings.HasSuffix(r.URL.Path, w.name(last)) {
				return errors.New("killed")
			}
			return nil
		}
		_, err := w.try(back)
		w.wantText(fmt.Sprint(err), "killed")
		w.intercept = nil
		want(w, "the next run, without "+last, w.apply(back).OK(), "true")
		w.wantAt("v1.0.0", "Widget", "Gadget")
		w.wantInstalled("v1.0.0")
	}
}

func movesBack(w *world) {
	upgrade := w.withFieldsToMove()
	goBack := strings.Replace(upgrade, "version: v2.0.0", back, 1)
	w.create("v1alpha1", "a", "spec: {target: {name: x}, ports: [{num: 80}]}")
	first := fmt.Sprint(w.contents("v1alpha1"))
	w.apply(upgrade)

	w.create("v1", "b", "spec: {targets: [{name: x}, {name: z}]}")
	plan := w.apply(goBack)
	w.wantRefused(plan, "[DefaultChanged .spec.mode Unconvertible .spec.targets]")
	w.wantText(plan.Findings[1].Message, "cannot hold this, so upgrading again would not bring it back): default/b")
	must(0, w.widgets("v1").Delete(w.Context(), "b", metav1.DeleteOptions{}))
	w.wantText(w.apply(strings.Replace(goBack, `, reverse: "self[0]"`, "", 1)).Findings[0].Message, "has no reverse")

	w.apply(goBack)
	want(w, "the objects", w.contents("v1alpha1"), first)
	want(w, "anything left to do", w.apply(goBack).Pending(), "false")
	w.apply(upgrade)
	want(w, "the objects", w.contents("v1"), `map[a:{"spec":{"ports":[{"port":80}],"targets":[{"name":"x"}]}}]`)
}

func convertsBackOnce(w *world) {
	w.publish("v1.0.0", w.simple("Widget", "a", "old", "new"))
	w.declaring(`[{from: .spec.a, to: .spec.a, value: "self + '!'", reverse: "self.substring(0, size(self) - 1)"}, {from: .spec.old, to: .spec.new}]`)
	w.publish("v2.0.0", w.simple("Widget", "a", "new"))
	w.apply("version: v1.0.0")
	w.create("v1", "one", "spec: {a: x, new: z}")
	w.apply("version: v2.0.0")

	w.killAfter("convertObjects", back)
	w.apply(back)
	want(w, "etcd", w.stored(), `[one v1 {"a":"x","new":"z"} v1]`)
	w.apply("version: v2.0.0, rollbackFrom: v2.0.0")
	want(w, "etcd", w.stored(), `[one v1 {"a":"x!","new":"z"} v1]`)
}

func needsReleaseToLeave(w *world) {
	w.publish("v2.0.0", w.simple("Widget", "a", "b"))
	w.apply("version: v2.0.0")
	w.source = newWorld(w.TB, w.server).source
	w.publish("v1.0.0", w.simple("Widget", "a"))

	plan, none := w.apply(back), fmt.Sprintf("{crd: %s, from: v1, to: v1}", w.name("Widget"))
	w.wantRefused(plan, "[Unconvertible]")
	w.wantText(plan.Held[0].Message, none)
	w.apply(back + ", conversions: [" + none + "]")
	w.wantInstalled("v1.0.0")
}

func adoptsAndGoesBack(w *world) {
	w.publish("v1.0.0", w.simple("Widget", "a"))
	w.publish("v2.0.0", w.simple("Widget", "a", "b"), w.simple("Gadget"))
	w.byHand(w.simple("Widget", "a", "b"), w.simple("Gadget"))
	w.apply(back + ", adopt: true")
	w.wantInstalled("v1.0.0")
}

// restore does what `crdpm restore --yes` does with the world's backups, and returns the first object's outcome.
func (w *world) restore() restore.Outcome {
	archive := must(restore.Load(w.Context(), must(backup.InFiles(nil, w.backups))))
	defer archive.Close()
	result := must(restore.Run(w.Context(), w.server.Config, archive, restore.Options{Write: true})).Objects[0]
	w.Log(result.Message)
	return result.Outcome
}
