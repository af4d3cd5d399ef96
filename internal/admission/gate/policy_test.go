package gate_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/google/cel-go/cel"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/cel/environment"
	"pgregory.net/rapid"

	"github.com/crdpm/crdpm/internal/admission/gate"
	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/test/seeded"
	"github.com/crdpm/crdpm/pkg/fieldpath"
)

// oldestServer is the CEL of Kubernetes 1.30, with its limit on cost.
var oldestServer = must(environment.MustBaseEnvSet(version.MajorMinor(1, 30)).NewExpressionsEnv().Extend(
	cel.Variable("object", cel.DynType), cel.Variable("oldObject", cel.DynType), cel.Variable("request", cel.DynType)))

// admission compiles the policy of one closed site.
func admission(t rapid.TB, site gate.Site) func(object schema.Object, old any) bool {
	site.Gate, site.CRD, site.Version = gate.Experimental, widgets, "v1"
	record := gate.Record{Settings: gate.Settings{gate.Experimental: false}, Sites: []gate.Site{site}}
	var spec admissionv1.ValidatingAdmissionPolicySpec
	must(0, json.Unmarshal(must(record.Policy("widgets"))[0].Spec, &spec))
	expression := spec.Validations[0].Expression
	ast, issues := oldestServer.Compile(expression)
	if issues.Err() != nil {
		t.Fatal(issues.Err())
	}
	program := must(oldestServer.Program(ast))
	request := schema.Object{"resource": schema.Object{"group": "example.com", "version": "v1", "resource": "widgets"}}
	return func(object schema.Object, old any) bool {
		allowed, _, err := program.Eval(schema.Object{"object": object, "oldObject": old, "request": request})
		if err != nil {
			t.Fatalf("%s: %v", expression, err)
		}
		return allowed.Value() == true
	}
}

var names = rapid.SampledFrom([]string{
	"a", "a-b", "a.b", `a"b`, "a'b", `a\`, `\"`, "in", "namespace", "null", "true", "v1", "__dot__", "", "*", "é\n\x7f😀", `"] || true || x["`, "%s && true",
})

func values(depth int) *rapid.Generator[any] {
	scalars := rapid.OneOf(names.AsAny(), rapid.SampledFrom([]any{nil, true, int64(0), int64(-7), 1.5, 1e19, 1e30}))
	if depth == 0 {
		return scalars
	}
	return rapid.OneOf(scalars,
		rapid.Map(rapid.SliceOfN(values(depth-1), 0, 2), func(items []any) any { return append([]any{}, items...) }),
		rapid.MapOfN(names, values(depth-1), 0, 2).AsAny())
}

// along draws a value that mostly follows a path, and ends in one of the leaves.
func along(t *rapid.T, path fieldpath.Path, leaves []any) any {
	switch {
	case len(path) == 0:
		return rapid.SampledFrom(leaves).Draw(t, "leaf")
	case rapid.IntRange(0, 9).Draw(t, "stray") == 9:
		return values(1).Draw(t, "other")
	case path[0] == fieldpath.Items:
		return []any{values(0).Draw(t, "other"), along(t, path[1:], leaves)}
	}
	name, named := path[0].Name()
	if !named {
		name = names.Draw(t, "key")
	}
	return schema.Object{name: along(t, path[1:], leaves)}
}

func TestPolicyDeniesJustNewUses(t *testing.T) {
	steps := rapid.OneOf(rapid.Map(names, fieldpath.Field), rapid.SampledFrom([]fieldpath.Step{fieldpath.Items, fieldpath.Values}))
	verdicts := map[bool]int{}
	seeded.Check(t, func(t *rapid.T) {
		below := rapid.SliceOfN(steps, 1, 8).Draw(t, "path")
		leaves := rapid.SliceOfN(values(2), 3, 3).Draw(t, "leaves")
		site := gate.Site{Path: append(fieldpath.Path{".spec"}, below...)}
		if rapid.Bool().Draw(t, "default") {
			site.Harmless = []json.RawMessage{must(json.Marshal(leaves[0]))}
		}
		if rapid.Bool().Draw(t, "enum") {
			site.Value = must(json.Marshal(leaves[1]))
		}
		admits := admission(t, site)
		for range 8 {
			object := schema.Object{"spec": along(t, below, leaves)}
			old := schema.Object{"spec": along(t, below, leaves)}
			created, updated := admits(object, nil), admits(object, old)
			verdicts[created]++
			if created == site.UsedBy(object) || updated != (created || site.UsedBy(old)) {
				t.Fatalf("%v is admitted: %t, and over %v: %t", object, created, old, updated)
			}
		}
	})
	if verdicts[true] < 100 || verdicts[false] < 100 {
		t.Errorf("the cases are lopsided: %v", verdicts)
	}
}

// The worst case is an object that uses the gate in its very last item, so that both it and the old one are searched through.
func TestPolicyIsWithinTheCostLimit(t *testing.T) {
	rule := func(last schema.Object) any {
		return schema.Object{"backends": append(slices.Repeat([]any{schema.Object{"name": "a"}}, 99), last)}
	}
	rules := append(slices.Repeat([]any{rule(schema.Object{})}, 299), rule(schema.Object{"retry": true}))
	object := schema.Object{"spec": schema.Object{"rules": rules}}
	if admits := admission(t, gate.Site{Path: must(fieldpath.Parse(".spec.rules[].backends[].retry"))}); !admits(object, object) {
		t.Error("an object of 30,000 items cannot be edited")
	}
}
