package cluster_test

import (
	"fmt"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testcrd"
)

func TestStrayCRDs(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"one that only a later release ships":  leavesStrayAlone,
		"one that the installed release ships": holdsOverStray,
	})
}

func leavesStrayAlone(w *world) {
	w.publish("v1.0.0", w.simple("Widget"))
	w.publish("v1.1.0", w.simple("Wedge"), w.simple("Widget", "size"))
	w.apply("version: v1.0.0")
	w.byHand(w.simple("Wedge"))

	for _, spec := range []string{"adopt: true", "adopt: true, version: v1.0.0"} {
		plan := w.apply(spec)
		want(w, "the answer", fmt.Sprint(plan.Selected[0].ID, plan.OK(), w.writes.Load()), "v1.0.0 (standard) true 0")
		if want(w, "findings", findingsOf(plan), "[Unmanaged]"); len(plan.Findings) > 0 {
			want(w, "the finding's CRD", plan.Findings[0].CRD, w.name("Wedge"))
		}
	}
	plan := w.apply("adopt: true, version: v1.1.0")
	want(w, "steps once its release is asked for", stepsOf(plan), "[Mark wedges v1.1.0 Update widgets v1.1.0]")
	want(w, "findings then", findingsOf(plan), "[]")
}

func holdsOverStray(w *world) {
	w.publish("v1.0.0", w.simple("Gadget"), w.simple("Widget"))
	w.publish("v1.1.0", w.simple("Gadget", "size"), w.simple("Widget", "size"))
	w.apply("version: v1.0.0")
	w.kubectl("", "delete", "crd", w.name("Gadget"))
	w.byHand(w.simple("Gadget", "size"))

	plan := w.apply("adopt: true")
	w.wantRefused(plan, "[Unmanaged]")
	w.wantText(fmt.Sprint(plan.Held), w.name("Gadget")+" of v1.1.0")
	w.wantAt("v1.0.0", "Widget")

	want(w, "steps once its release is asked for", stepsOf(w.apply("adopt: true, version: v1.1.0")), "[Mark gadgets v1.1.0 Update widgets v1.1.0]")
	want(w, "its fields", w.live("Gadget").Spec.Versions[0].Schema.String(), testcrd.Version("v1", "size").Schema.String())
}
