package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/cluster"
)

// reader returns the engine of a ServiceAccount that may get and list everything, and no more.
func (w *world) reader() *cluster.Engine {
	w.kubectl(fmt.Sprintf(`
{apiVersion: v1, kind: ServiceAccount, metadata: {name: %[1]s, namespace: default}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[1]s},
 rules: [{verbs: [get, list], apiGroups: ["*"], resources: ["*"]}, {verbs: [get], nonResourceURLs: [/metrics]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}, subjects: [{kind: ServiceAccount, name: %[1]s, namespace: default}]}
`[1:], w.export), "create", "--validate=false", "-f-")
	account := w.server.As(w, "default", w.export)
	account.Await(w, "yes", "auth", "can-i", "list", "secrets")
	return must(cluster.New(account.Config, cluster.Options{Drain: &w.drain, BackupDir: w.backups}))
}

func TestPlanWithRightsToRead(t *testing.T) {
	// asReader checks that a reader gets the steps that the cluster's administrator gets.
	asReader := func(w *world, reader *cluster.Engine, spec, findings string) *cluster.Plan {
		w.Helper()
		theirs, ours := must(reader.Plan(w.Context(), w.objects(spec))), w.plan(spec)
		want(w, "findings", findingsOf(theirs), findings)
		want(w, "the answer", fmt.Sprint(theirs.OK(), stepsOf(theirs), policyStepsOf(theirs)), fmt.Sprint(ours.OK(), stepsOf(ours), policyStepsOf(ours)))
		return theirs
	}
	onOneServer(t, map[string]func(*world){
		"gives its answer, and apply does not go on": func(w *world) {
			w.publish("v1.0.0", w.crd("Widget", testcrd.Version("v1alpha1", "a", "b")), w.simple("Gizmo"))
			w.publish("v2.0.0", w.simple("Widget", "b"), w.simple("Gadget"))
			w.apply("version: v1.0.0")
			w.create("v1alpha1", "a", "spec: {a: x}")
			reader, upgrade := w.reader(), "version: v2.0.0, guard: false, "+w.accepting(".spec.a")

			asReader(w, reader, "version: v1.0.0", "[]")
			w.wantText(asReader(w, reader, "version: v2.0.0", "[NotTried Pruned .spec.a]").Held[0].Message, "would lose .spec.a")
			plan := asReader(w, reader, upgrade, "[NotTried Pruned .spec.a NotTried NotTried]")
			want(w, "the CRDs that were not tried", []string{plan.Findings[0].CRD, plan.Findings[2].CRD, plan.Findings[3].CRD},
				fmt.Sprint([]string{w.name("Gadget"), w.name("Widget"), w.name("Gizmo")}))

			_, err := reader.PlanToApply(w.Context(), w.objects(upgrade))
			w.wantText(fmt.Sprint(err), "forbidden")
			_, err = reader.Sync(w.Context(), w.objects(upgrade), func(*cluster.Plan) { w.Error("a plan without its dry runs is about to be applied") })
			w.wantText(fmt.Sprint(err), "forbidden")

			w.watch("v1alpha1")
			w.wantText(must(reader.Plan(w.Context(), w.objects(upgrade))).Held[0].Message, "a client watches")
		},
		"finds what the API server could not take": func(w *world) {
			w.publish("v1.0.0", w.crd("Widget", testcrd.WithSpec("v1", "{type: object, description: "+strings.Repeat("a", 1_600_000)+"}")))
			asReader(w, w.reader(), "version: v1.0.0", "[TooLarge]")
		},
		"tells which policies would change": func(w *world) {
			w.publishWithPolicy("v1.0.0", w.policy("true", ""), w.simple("Widget"))
			w.publishWithPolicy("v2.0.0", w.policy("1 == 1", ""), w.simple("Widget"))
			reader := w.reader()
			w.wantText(asReader(w, reader, "version: v1.0.0, applyPolicies: true", "[NotTried NotTried NotTried]").Findings[1].Message, "ValidatingAdmissionPolicy "+w.export)
			w.apply("version: v1.0.0, applyPolicies: true")
			asReader(w, reader, "version: v1.0.0, applyPolicies: true", "[]")
			asReader(w, reader, "version: v2.0.0, applyPolicies: true", "[NotTried NotTried]")
		},
	})
}
