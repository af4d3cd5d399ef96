package cluster_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/cluster"
)

type versions = []apiextensionsv1.CustomResourceDefinitionVersion

func spec(schema string) versions { return versions{testcrd.WithSpec("v1", schema)} }

func fields(properties string) versions {
	return spec("{type: object, properties: {" + properties + "}}")
}

func root(more string) versions {
	return versions{testcrd.WithRoot("v1", "{type: object, properties: {spec: {type: object, properties: {a: {type: string}}}}, "+more+"}")}
}

// changes are each tried with one object, created through the first old version.
var changes = map[string]struct {
	old, now versions
	content  string
	want     string
	// fenced is set where the change could prune, so that such an object cannot be created during the drain.
	fenced bool
}{
	"a field goes": {
		fields("a: {type: object, properties: {b: {type: string}}}, c: {type: string}"), fields("c: {type: string}"),
		"spec: {a: {b: x}}", "[Pruned .spec.a]", true},
	"a field goes that is not set": {fields("a: {type: string}, b: {type: string}"), fields("b: {type: string}"), `spec: {b: '"a"'}`, "[]", false},
	"a field goes that has its default": {
		fields("a: {type: object, default: {}, properties: {b: {type: integer, default: 1}}}"), fields(""), "spec: {}", "[]", false},
	"a field goes that has another value than its default": {fields("a: {type: integer, default: 1}"), fields(""), "spec: {a: 2}", "[Pruned .spec.a]", true},
	"a field goes from its parent's default": {
		fields("a: {type: object, default: {b: x}, properties: {b: {type: string}}}"), fields("a: {type: object, default: {}}"),
		"spec: {a: {b: z}}", "[Pruned .spec.a.b]", true},
	"a field goes that its parent's default put there": {
		fields("a: {type: object, default: {b: x}, properties: {b: {type: string}}}"), fields("a: {type: object, default: {}}"),
		"spec: {}", "[DefaultChanged .spec.a]", false},
	"a field goes that only looks like its parent's default": {
		fields("a: {type: object, default: {b: x}, properties: {b: {type: string}, c: {type: string}}}"),
		fields("a: {type: object, default: {}, properties: {c: {type: string}}}"),
		"spec: {a: {b: x, c: x}}", "[Pruned .spec.a.b]", true},
	"a field goes that only looks like another version's default": {
		append(fields("a: {type: integer}"), testcrd.WithSpec("v2", "{type: object, properties: {a: {type: integer, default: 3}}}")),
		fields(""), "spec: {a: 3}", "[Pruned .spec.a]", true},
	"a field goes from lists and maps": {
		spec("{type: array, items: {type: object, additionalProperties: {type: object, properties: {a.b: {type: string}}}}}"),
		spec("{type: array, items: {type: object, additionalProperties: {type: object}}}"),
		"spec: [{k: {a.b: x}}, {l: {a.b: x}}]", `[Pruned .spec[].*["a.b"]]`, true},
	"an untyped field goes": {fields("a: {x-kubernetes-preserve-unknown-fields: true}"), fields(""), "spec: {a: 1}", "[Pruned .spec.a]", true},
	"unknown fields are no longer kept": {
		spec("{type: object, x-kubernetes-preserve-unknown-fields: true}"), fields("a: {x-kubernetes-preserve-unknown-fields: true}"),
		"spec: {a: 1, b: 2}", "[Pruned .spec.b]", true},
	"unknown fields are no longer kept at the root": {
		root("x-kubernetes-preserve-unknown-fields: true"), root(""), "extra: 1", "[Pruned .extra]", true},
	"a field is typed below unknown ones": {
		spec("{type: object, x-kubernetes-preserve-unknown-fields: true}"),
		spec("{type: object, x-kubernetes-preserve-unknown-fields: true, properties: {a: {type: object}}}"),
		"spec: {a: {b: 1}}", "[Pruned .spec.a.b]", true},
	"a map becomes an object": {
		spec("{type: object, additionalProperties: {type: string}}"), fields("a: {type: string}"), "spec: {a: x, b: x}", "[Pruned .spec.b]", true},
	"null is no longer kept": {fields("a: {type: string, nullable: true}"), fields("a: {type: string}"), "spec: {a: null}", "[Pruned .spec.a]", true},
	"a value becomes a resource": {
		spec("{type: object, x-kubernetes-preserve-unknown-fields: true}"),
		spec("{type: object, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-embedded-resource: true}"),
		"spec: {apiVersion: v1, kind: A, metadata: {name: a, odd: 1}}", "[Pruned .spec.metadata.odd]", true},
	"a type changes": {
		fields("a: {type: object, properties: {b: {type: string}}}"), fields("a: {type: string}"), "spec: {a: {b: x}}", "[Mistyped .spec.a]", true},
	"a type narrows around the value": {fields("a: {x-kubernetes-int-or-string: true}"), fields("a: {type: integer}"), "spec: {a: 1}", "[]", true},
	"a new version lacks a field": {
		versions{testcrd.Version("v1", "a")}, versions{testcrd.Version("v1", "a"), testcrd.Version("v2")}, "spec: {a: x}", "[Pruned .spec.a]", true},
	"storage moves to a version that lacks a field": {
		versions{testcrd.Version("v1", "a"), testcrd.Version("v2")}, versions{testcrd.Version("v2"), testcrd.Version("v1", "a")},
		"spec: {a: x}", "[Pruned .spec.a]", true},
	"a version goes on lacking a field": {
		versions{testcrd.Version("v1", "a"), testcrd.Version("v2", "b")}, versions{testcrd.Version("v1", "a"), testcrd.Version("v2")},
		"spec: {a: x}", "[]", false},

	"a bound tightens": {
		spec("{type: object, additionalProperties: {type: integer}}"), spec("{type: object, additionalProperties: {type: integer, maximum: 1}}"),
		"spec: {a.b: 2}", "[Invalid .spec.*]", false},
	"a format is added":      {fields("a: {type: string}"), fields("a: {type: string, format: ipv4}"), "spec: {a: x}", "[Invalid .spec.a]", false},
	"a combination is added": {fields("a: {type: string}"), fields("a: {type: string, not: {enum: [x]}}"), "spec: {a: x}", "[Invalid .spec.a]", false},
	"the root requires more": {root(""), root("required: [spec]"), "", "[Unwritable .spec]", false},
	"the root gets a rule":   {root(""), root("x-kubernetes-validations: [{rule: has(self.spec)}]"), "", "[Unwritable .]", false},
	"a rule fails to run": {
		fields("a: {type: string}"), spec(`{type: object, properties: {a: {type: string}}, x-kubernetes-validations: [{rule: "self.a != ''"}]}`),
		"spec: {}", "[Unwritable .spec]", false},
	"a rule demands change": {
		fields("a: {type: integer}"), fields("a: {type: integer, x-kubernetes-validations: [{rule: self > oldSelf}]}"), "spec: {a: 1}", "[Unwritable .spec.a]", false},
	"a default is added":         {fields("a: {type: string}"), fields("a: {type: string, default: x}"), "spec: {}", "[DefaultChanged .spec.a]", false},
	"a default changes":          {fields("a: {type: string, default: x}"), fields("a: {type: string, default: z}"), "spec: {}", "[DefaultChanged .spec.a]", false},
	"a default changes unneeded": {fields("a: {type: string, default: x}"), fields("a: {type: string, default: z}"), "spec: {a: w}", "[]", false},
}

// TestFindings also holds each finding, and each fence, against what the server then does.
func TestFindings(t *testing.T) {
	tests := map[string]func(*world){}
	for name, c := range changes {
		tests[name] = func(w *world) {
			w.publish("v1.0.0", w.crd("Widget", c.old...))
			w.publish("v2.0.0", w.crd("Widget", c.now...))
			w.apply("version: v1.0.0")
			w.create("v1", "a", c.content)
			before := w.stored()

			plan := must(w.engine().Plan(w.Context(), w.objects("version: v2.0.0")))
			want(w, "findings", findingsOf(plan), c.want)
			blocks := strings.Contains(c.want, "Pruned") || strings.Contains(c.want, "Mistyped") || strings.Contains(c.want, "Unwritable")
			want(w, "blocked", !plan.OK(), fmt.Sprint(blocks))

			w.drain = 1
			refused, drained := false, false
			ctx := cluster.WithProgress(w.Context(), func(p cluster.Progress) {
				if p.Task == cluster.Drain && p.Finished && !drained {
					_, err := w.widgets("v1").Create(w.Context(), w.widget("v1", "b", c.content), metav1.CreateOptions{DryRun: []string{"All"}})
					refused, drained = err != nil, true
				}
			})
			applied, err := w.run(ctx, w.objects("version: v2.0.0, "+w.accepting(".")), func(*cluster.Plan) {})
			if err != nil {
				w.Fatal(err)
			}
			want(w, "passes once accepted", applied.OK(), "true")
			want(w, "refused by the fence", refused, fmt.Sprint(c.fenced))
			want(w, "backed up", w.backedUp() != "", fmt.Sprint(blocks))

			if strings.Contains(c.want, "Unwritable") {
				// Where only a schema changes, nothing but a write shows when the server has taken it up.
				w.server.Await(w, "is invalid", "label", "--dry-run=server", w.name("Widget"), "a", "a=b")
			}
			err = w.label(c.now[len(c.now)-1].Name, "a", metav1.PatchOptions{})
			if !strings.Contains(c.want, "Mistyped") {
				want(w, fmt.Sprintf("unwritable in fact (%v)", err), err != nil, fmt.Sprint(strings.Contains(c.want, "Unwritable")))
			}
			if after := w.stored(); strings.Contains(c.want, "Pruned .spec") && strings.Fields(after[0])[2] == strings.Fields(before[0])[2] {
				w.Errorf("nothing is pruned in fact: %s", after)
			}
		}
	}
	onOneServer(t, tests)
}

func TestBlocks(t *testing.T) {
	onOneServer(t, map[string]func(*world){
		"a pin is held, and Latest stops short": func(w *world) {
			w.publish("v1.0.0", w.simple("Widget", "a"))
			w.publish("v1.1.0", w.simple("Widget", "a", "b"))
			w.publish("v2.0.0", w.simple("Widget", "b"))
			w.apply("version: v1.0.0")
			for i := range 7 {
				w.create("v1", fmt.Sprint("w", i), "spec: {a: x}")
			}
			plan := w.apply("version: v2.0.0")
			w.wantRefused(plan, "[Pruned .spec.a]")
			f := plan.Findings[0]
			want(w, "the objects", fmt.Sprint(f.Count, f.Objects), "7 [default/w0 default/w1 default/w2 default/w3 default/w4]")

			want(w, "findings under Latest", findingsOf(w.apply("upgradePolicy: Latest")), "[Pruned .spec.a]")
			w.wantAt("v1.1.0", "Widget")

			for _, other := range []string{"crd: other, path: .spec", "path: .spec.b", "path: .spec.a.b", "path: .spec.a, version: v3.0.0"} {
				if !strings.HasPrefix(other, "crd") {
					other += ", crd: " + w.name("Widget")
				}
				w.wantRefused(w.apply("version: v2.0.0, accept: [{"+other+"}]"), "[Pruned .spec.a]")
			}
			_, advice, _ := strings.Cut(f.Message, "`")
			plan = w.apply("version: v2.0.0, " + strings.TrimSuffix(advice, "`."))
			want(w, "with the advice pasted", fmt.Sprint(plan.OK(), len(plan.Backups), strings.Count(w.backedUp(), "a: x")), "true 1 7")
		},
		"nothing is lost without a backup": func(w *world) {
			w.publish("v1.0.0", w.simple("Widget", "a"))
			w.publish("v2.0.0", w.simple("Widget"))
			w.apply("version: v1.0.0")
			w.create("v1", "a", "spec: {a: x}")
			before := w.live("Widget")
			w.backups = w.server.Kubeconfig // a file
			_, err := w.try("version: v2.0.0, " + w.accepting(".spec.a"))
			w.wantText(fmt.Sprint(err), w.backups)
			want(w, "the CRD", w.live("Widget").Spec.String(), before.Spec.String())
		},
		"what was invalid before is no news": func(w *world) {
			w.publish("v1.0.0", w.crd("Widget", root("")...))
			w.publish("v2.0.0", w.crd("Widget", root("required: [spec]")...))
			w.publish("v3.0.0", w.crd("Widget", root("required: [spec], maxProperties: 9")...))
			w.apply("version: v1.0.0")
			w.create("v1", "a", "")
			w.apply("version: v2.0.0, " + w.accepting(".spec"))
			want(w, "findings", findingsOf(w.apply("version: v3.0.0")), "[]")
		},
		"a safe change reads no object": func(w *world) {
			w.publish("v1.0.0", w.simple("Widget"))
			w.publish("v1.1.0", w.simple("Widget", "a"))
			w.apply("version: v1.0.0")
			w.answer = func(r *http.Request) *http.Response {
				if strings.HasSuffix(r.URL.Path, "/widgets") {
					w.Errorf("it asks for %s", r.URL)
				}
				return nil
			}
			w.apply("version: v1.1.0")
			want(w, "writes", w.writes.Load(), "1")
		},
		"a list is whole or there is no answer": func(w *world) {
			w.publish("v1.0.0", w.simple("Widget", "a"))
			w.publish("v2.0.0", w.simple("Widget"))
			w.apply("version: v1.0.0")
			for i := range 60 {
				w.create("v1", fmt.Sprint("w", i), "spec: {a: x}")
			}
			failSecondPage := func(codes ...int) {
				var next atomic.Int32
				w.answer = func(r *http.Request) *http.Response {
					if !r.URL.Query().Has("continue") || int(next.Load()) == len(codes) {
						return nil
					}
					code := codes[next.Add(1)-1]
					body := fmt.Appendf(nil, `{"kind":"Status","apiVersion":"v1","status":"Failure","code":%d}`, code)
					return &http.Response{StatusCode: code, Header: http.Header{"Content-Type": {"application/json"}}, Body: io.NopCloser(bytes.NewReader(body))}
				}
			}
			failSecondPage(http.StatusTooManyRequests, http.StatusGone, http.StatusTooManyRequests)
			want(w, "the count", w.apply("version: v2.0.0").Findings[0].Count, "60")
			failSecondPage(http.StatusForbidden)
			_, err := w.try("version: v2.0.0")
			w.wantText(fmt.Sprint(err), "listing "+w.name("Widget"))
		},
	})
}
