package cluster_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/registry"
)

func TestTermsOfTheOwner(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"Manual":                    waitsForApproval,
		"suspend":                   suspends,
		"groups":                    keepsToGroups,
		"who steers":                picksWhoSteers,
		"two exports claim one CRD": refusesSecondClaim,
		"crdpm's own kinds":         syncsOwnKinds,
	})
}

func waitsForApproval(w *world) {
	w.publishThree()
	plan := w.apply("mode: Manual", "minVersion: v1.1.0", "minVersion: v9.0.0")
	want(w, "writes", w.writes.Load(), "0")
	want(w, "what waits", stepsOf(&cluster.Plan{Steps: plan.Waiting[0].Steps}), "[Create widgets v1.1.0]")
	want(w, "what approval would not mend", fmt.Sprint(len(plan.Unsatisfied), plan.Unsatisfied[0].Requirement), "1default/r1")

	approved := "mode: Manual, approvedPlan: " + plan.Waiting[0].ID
	want(w, "another release", w.apply(approved, "minVersion: v1.2.0").OK(), "false")
	want(w, "other losses", w.apply(approved+", "+w.accepting(".spec"), "minVersion: v1.1.0").OK(), "false")
	want(w, "steps", stepsOf(w.apply(approved, "minVersion: v1.1.0")), "[Create widgets v1.1.0]")

	w.byHand(w.simple("Widget"))
	want(w, "a repair", stepsOf(w.apply(approved)), "[Update widgets v1.1.0]")
	want(w, "at rest, nothing waits", w.apply("mode: Manual").OK(), "true")
}

func suspends(w *world) {
	w.publishThree()
	w.apply("version: v1.1.0")
	w.byHand(w.simple("Widget"))
	plan := w.apply("suspend: true", "resources: [{kind: Widget, fields: [.spec.size]}]")
	want(w, "writes", w.writes.Load(), "0")
	want(w, "unsatisfied", len(plan.Unsatisfied), "1")
	w.wantText(plan.Passive[0].Message, "suspended")
}

func keepsToGroups(w *world) {
	stranger := testcrd.New("other."+w.group, "Issuer", testcrd.Version("v1"))
	w.byHand(stranger)
	w.publish("v1.0.0", w.simple("Widget"))
	w.publish("v1.1.0", w.simple("Widget"), stranger)
	spec := "adopt: true, upgradePolicy: Latest, groups: [" + w.group + "]"
	want(w, "findings", findingsOf(w.apply(spec)), "[NotAllowed]")
	w.wantAt("v1.0.0", "Widget")
	w.wantText(w.apply(spec, "minVersion: v1.1.0").Unsatisfied[0].Message, "`groups: ["+w.group+", other."+w.group+"]`")

	solved := must(cluster.Solve(w.Context(), new(registry.Client), w.objects(spec), cluster.Assumptions{}))
	want(w, "without a cluster", solved.Selected[0].Version, "v1.0.0")
}

func picksWhoSteers(w *world) {
	w.publishThree()
	w.kubectl("", "create", "namespace", w.export)
	run := func(spec string) *cluster.Plan {
		objects := w.objects(spec, "minVersion: v1.0.0", "minVersion: v1.1.0")
		objects.Requirements[1].Namespace = w.export
		return must(w.run(w.Context(), objects, func(*cluster.Plan) {}))
	}
	const selector = "requirementNamespaceSelector: {matchExpressions: [{key: tenant, operator: DoesNotExist}]}"
	w.kubectl("", "label", "namespace", w.export, "tenant=a")
	for spec, why := range map[string]string{selector: "requirementNamespaceSelector", "ignoreRequirements: [" + w.export + "/r1]": "ignoreRequirements"} {
		plan := run(spec)
		want(w, "the verdict", fmt.Sprint(plan.Selected[0].Version, plan.OK()), "v1.0.0 true")
		w.wantText(plan.Ignored[0].Message, why)
	}
	w.kubectl("", "label", "namespace", w.export, "tenant-")
	want(w, "ignored", run(selector).Ignored, "[]")
	w.wantAt("v1.1.0", "Widget")
}

// Both runs have planned before either writes.
func refusesSecondClaim(w *world) {
	rival := newWorld(w, w.server)
	w.publish("v1.0.0", w.simple("Gadget"), w.simple("Widget"))
	rival.publish("v1.0.0", w.simple("Wedge"), w.simple("Widget"))
	var planned, done sync.WaitGroup
	engine := w.engine()
	planned.Add(2)
	for _, each := range []*world{w, rival} {
		meet := sync.OnceFunc(func() { planned.Done(); planned.Wait() })
		done.Go(func() {
			must(engine.Sync(w.Context(), each.objects("version: v1.0.0"), func(*cluster.Plan) { meet() }))
		})
	}
	done.Wait()
	counts := map[int]int{}
	for _, each := range []*world{w, rival} {
		counts[len(must(engine.Status(w.Context(), cluster.Objects{}, each.export)).Exports[0].CRDs)]++
	}
	want(w, "exports by their number of CRDs", counts, "map[0:1 2:1]")
}

func syncsOwnKinds(w *world) {
	const name = "crdextensions.crdpm.dev"
	want(w, "steps", len(must(w.engine().SyncOwnKinds(w.Context())).Steps), "3")
	want(w, "steps at rest", len(must(w.engine().SyncOwnKinds(w.Context())).Steps), "0")
	w.kubectl("", "annotate", "--overwrite", "crd", name, "crdpm.dev/kinds-version=v99.0.0")
	plan := must(w.engine().SyncOwnKinds(w.Context()))
	want(w, "newer ones stay", fmt.Sprint(plan.Selected[0].Version, len(plan.Steps)), "v99.0.0 0")
}
