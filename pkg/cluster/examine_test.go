package cluster_test

import (
	"testing"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/cluster"
)

func TestExamine(t *testing.T) {
	examines := func(findings string, crds func(*world) []*testcrd.CRD) func(*world) {
		return func(w *world) {
			w.byHand(w.simple("Widget", "a", "b"))
			w.create("v1", "a", "spec: {a: x}")
			found := must(w.engine().Examine(w.Context(), crds(w)...))
			want(w, "findings", findingsOf(&cluster.Plan{Findings: found}), findings)
			want(w, "writes", w.writes.Load(), "0")
		}
	}
	onOneServer(t, map[string]func(*world){
		"harmless": examines("[]", func(w *world) []*testcrd.CRD { return []*testcrd.CRD{w.simple("Widget", "a"), w.simple("Gadget")} }),
		"a loss":   examines("[Pruned .spec.a]", func(w *world) []*testcrd.CRD { return []*testcrd.CRD{w.simple("Widget", "b")} }),
		"a stored version goes": examines("[Refused]", func(w *world) []*testcrd.CRD {
			return []*testcrd.CRD{w.crd("Widget", testcrd.Version("v2", "a", "b"))}
		}),
		"a name is taken": examines("[NameConflict]", func(w *world) []*testcrd.CRD {
			gadget := w.simple("Gadget")
			gadget.Spec.Names.ShortNames = []string{"widgets"}
			return []*testcrd.CRD{gadget}
		}),
	})
}
