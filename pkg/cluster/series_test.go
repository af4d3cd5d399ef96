package cluster_test

import (
	"fmt"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testcrd"
)

// The revision starts over once an export is disowned, so it does not tell two conversions of one CRD apart.
func TestBackupOutlivesALaterConversion(t *testing.T) {
	upgrades := func(w *world, between string) {
		moving := func(version, from, to, rule string) string {
			return fmt.Sprintf("version: %s, adopt: true, conversions: [{crd: %s, from: %s, to: %s, rules: [%s]}]", version, w.name("Widget"), from, to, rule)
		}
		w.publish("v2.0.0", w.crd("Widget", testcrd.Version("v2", "b")))
		w.publish("v3.0.0", w.crd("Widget", testcrd.Version("v3", "c")))
		w.create("v1", "a", "spec: {a: x, dropped: precious}")
		accept := fmt.Sprintf(", accept: [{crd: %s, path: .spec.dropped}]", w.name("Widget"))
		first := w.apply(moving("v2.0.0", "v1", "v2", "{from: .spec.a, to: .spec.b}") + accept)
		want(w, "backups", fmt.Sprint(first.OK(), w.backupCount()), "true 1")

		must(w.engine().Disown(w.Context(), first.Selected[0].Export))
		if between != "" {
			w.apply(between)
		}
		second := w.apply(moving("v3.0.0", "v2", "v3", "{from: .spec.b, to: .spec.c}"))
		want(w, "backups after the second conversion", fmt.Sprint(second.OK(), w.backupCount()), "true 2")
	}
	onOneServer(t, map[string]func(*world){
		"of a CRD that is adopted again": func(w *world) {
			w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1", "a", "dropped")))
			w.apply("version: v1.0.0")
			upgrades(w, "version: v2.0.0, adopt: true")
		},
		"of a CRD that each conversion adopts": func(w *world) {
			w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1", "a", "dropped")))
			w.byHand(w.crd("Widget", testcrd.Version("v1", "a", "dropped")))
			upgrades(w, "")
		},
	})
}
