package cluster_test

import (
	"fmt"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testcrd"
)

func TestGroups(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"a conversion may name a CRD that they shut out": func(w *world) {
			outside := testcrd.New("other."+w.group, "Gadget", testcrd.Version("v1", "size"))
			w.publish("v1.0.0", w.simple("Widget"))
			w.publish("v1.1.0", w.simple("Widget"), outside)

			w.apply(fmt.Sprintf("upgradePolicy: Latest, groups: [%s], conversions: [{crd: %s, from: v1, to: v2}]", w.group, outside.Name))
			w.wantAt("v1.0.0", "Widget")
		},
	})
}
