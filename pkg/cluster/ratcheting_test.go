package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/cluster"
	"github.com/crdpm/crdpm/pkg/release"
)

// withStatus returns a Widget that has a status subresource, given the schemas of .spec.a and .status.a.
func (w *world) withStatus(spec, status string) *testcrd.CRD {
	v := testcrd.WithRoot("v1", fmt.Sprintf(`{type: object, properties: {spec: {type: object, properties: {a: %s}},
		status: {type: object, properties: {beat: {type: integer}, a: %s}}}}`, spec, status))
	v.Subresources = &apiextensionsv1.CustomResourceSubresources{Status: &apiextensionsv1.CustomResourceSubresourceStatus{}}
	return w.crd("Widget", v)
}

func (w *world) patchWidget(patch string, options metav1.PatchOptions, subresource ...string) error {
	_, err := w.widgets("v1").Patch(w.Context(), "a", types.MergePatchType, []byte(patch), options, subresource...)
	return err
}

// TestStatusWrites holds the findings against what the server does to a write of the status, under the fence and afterwards.
func TestStatusWrites(t *testing.T) {
	const (
		text     = "{type: string}"
		short    = "{type: string, maxLength: 1}"
		ruled    = "{type: string, x-kubernetes-validations: [{rule: self.size() < 2}]}"
		either   = "{x-kubernetes-int-or-string: true}"
		open     = "{type: object, x-kubernetes-preserve-unknown-fields: true}"
		closed   = "{type: object, properties: {b: {type: string}}}"
		list     = "{type: array, items: {type: string}}"
		set      = "{type: array, items: {type: string}, x-kubernetes-list-type: set}"
		eitherIn = "{type: array, items: " + either + "}"
	)
	tests := map[string]func(*world){}
	for name, c := range map[string]struct {
		in, old, now, value string
		// lost is a value that the fence must refuse.
		lost string
		// ratcheted are the findings from Kubernetes 1.33 on, and unratcheted those before.
		ratcheted, unratcheted string
	}{
		"a bound on the status":       {"status", text, short, `"long"`, "", "[Invalid .status.a]", "[Unwritable .status.a]"},
		"a rule on the status":        {"status", text, ruled, `"long"`, "", "[Invalid .status.a]", "[Unwritable .status.a]"},
		"a set in the status":         {"status", list, set, `["x","x"]`, "", "[Invalid .status.a[]]", "[Invalid .status.a[]]"},
		"a bound on the spec":         {"spec", text, short, `"long"`, "", "[Invalid .spec.a]", "[Invalid .spec.a]"},
		"a rule on the spec":          {"spec", text, ruled, `"long"`, "", "[Invalid .spec.a]", "[Unwritable .spec.a]"},
		"a fence on the spec":         {"spec", either, text, `"x"`, "1", "[]", "[]"},
		"a fence in a list of spec":   {"spec", eitherIn, list, `["x"]`, "[1]", "[]", "[]"},
		"a fence on an open spec":     {"spec", open, closed, `{"b":"x"}`, `{"c":"x"}`, "[]", "[]"},
		"a fence on the status":       {"status", either, text, `"x"`, "1", "[]", "[]"},
		"a fence on an open status":   {"status", open, closed, `{"b":"x"}`, `{"c":"x"}`, "[StatusPaused .status.a]", "[StatusPaused .status.a]"},
		"a fence in a list of status": {"status", eitherIn, list, `["x"]`, "[1]", "[]", "[StatusPaused .status.a[]]"},
	} {
		tests[name] = func(w *world) {
			schemas := func(a string) *testcrd.CRD {
				if c.in == "spec" {
					return w.withStatus(a, text)
				}
				return w.withStatus(text, a)
			}
			write := func(value string, options metav1.PatchOptions) error {
				patch := fmt.Sprintf(`{%q:{"a":%s}}`, c.in, value)
				if c.in == "spec" {
					return w.patchWidget(patch, options)
				}
				return w.patchWidget(patch, options, "status")
			}
			dryRun := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}
			frozen := func() bool { return w.patchWidget(`{"status":{"beat":1}}`, dryRun, "status") != nil }
			w.publish("v1.0.0", schemas(c.old))
			w.publish("v2.0.0", schemas(c.now))
			w.apply("version: v1.0.0")
			w.create("v1", "a", "")
			must(0, write(c.value, metav1.PatchOptions{}))

			findings := c.ratcheted
			server := must(must(discovery.NewDiscoveryClientForConfig(w.server.Config)).ServerVersion())
			if !must(release.ParseKubernetes(server.GitVersion)).Reaches(release.NewVersion(1, 33, 0)) {
				findings = c.unratcheted
			}
			w.drain = 1
			fenced := false
			ctx := cluster.WithProgress(w.Context(), func(p cluster.Progress) {
				if p.Task == cluster.Drain && p.Finished {
					fenced = true
					want(w, "frozen under the fence", frozen(), fmt.Sprint(strings.Contains(findings, "StatusPaused")))
					w.wantText(fmt.Sprint(write(c.lost, dryRun)), "an upgrade of the CRD is about to drop such values")
				}
			})
			plan := must(w.run(ctx, w.objects("version: v2.0.0, "+w.accepting(".")), func(*cluster.Plan) {}))
			want(w, "findings", findingsOf(plan), findings)
			want(w, "fenced", fenced, fmt.Sprint(c.lost != ""))
			if strings.Contains(findings, "Unwritable") { // The server takes a moment to go by a new schema.
				w.server.Await(w, "is invalid", "patch", "--dry-run=server", "--subresource=status", w.name("Widget"), "a", "--type=merge", `-p={"status":{"beat":1}}`)
			}
			want(w, "frozen afterwards", frozen(), fmt.Sprint(strings.Contains(findings, "Unwritable")))
		}
	}
	onOneServer(t, tests)
}
