package convert

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/pkg/apis/v1alpha1"
	"github.com/crdpm/crdpm/pkg/release"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func object(text string) (obj schema.Object) {
	must(0, json.Unmarshal(must(yaml.YAMLToJSON([]byte(text))), &obj))
	return obj
}

// declare reads conversions from YAML.
func declare(text string) ([]release.Conversion, error) {
	var declared []v1alpha1.Conversion
	must(0, yaml.UnmarshalStrict([]byte(text), &declared))
	return Parse(declared)
}

func rulesOf(text string) []release.Rule {
	return must(declare("[{from: v1, to: v1, rules: [" + text + "]}]"))[0].Rules
}

func TestApply(t *testing.T) {
	for _, c := range []struct {
		rules, before, after, failure string
		idempotent                    bool
	}{
		{"{from: .a.x, to: .b.c.z}", "{a: {x: 1}}", "{b: {c: {z: 1}}}", "", true},
		{"{from: .a.x, to: .a.y}", "{b: 1}", "{b: 1}", "", true},
		{"{from: '.l[].m.*.x', to: '.l[].m.*.o.x'}", "{l: [{m: {k: {x: 1}, j: {}}}, {}]}", "{l: [{m: {k: {o: {x: 1}}, j: {}}}, {}]}", "", true},
		{`{from: '["a.b"]', to: .c}`, "{a.b: null}", "{c: null}", "", true},
		{"{from: .t.a, to: .t.b}, {from: .t, to: .v}", "{t: {a: 1}}", "{v: {b: 1}}", "", true},
		{"{from: .a, to: .as, value: '[self]'}", "{a: {i: 9007199254740993}}", "{as: [{i: 9007199254740993}]}", "", true},
		{"{from: .a, to: .b, value: '{\"name\": self, \"size\": 2.0}'}", "{a: x}", "{b: {name: x, size: 2}}", "", true},
		{"{from: .a, to: .a, value: 'int(self)'}", "{a: '3'}", "{a: 3}", "", false},
		{"{from: .a, to: .a.name}", "{a: x}", "{a: {name: x}}", "", false},
		{"{from: .a.name, to: .a}", "{a: {name: x}}", "{a: x}", "", false},
		{"{from: .a, to: .b}", "{a: 1, b: 1}", "{b: 1}", "", true},
		{"{from: .a, to: .b}, {from: .c, to: .d}", "{a: 1, b: 2, c: 3}", "{a: 1, b: 2, d: 3}", "would overwrite", true},
		{"{from: .a, to: .b.c}", "{a: 1, b: 2}", "{a: 1, b: 2}", "would overwrite", true},
		{"{from: .a, to: .b, value: 'self[0]'}", "{a: []}", "{a: []}", "moving .a to .b: index out of bounds", true},
		{"{from: .a, to: .b, value: '1.0/0.0'}", "{a: 1}", "{a: 1}", "no form", true},
		{"{from: .a, to: .b, value: 'lists.range(self).map(x, lists.range(self))'}", "{a: 9999}", "{a: 9999}", "cost limit", true},
	} {
		rules, obj := rulesOf(c.rules), object(c.before)
		_, err := must(Compile(rules)).Apply(obj)
		if got, want := must(json.Marshal(obj)), must(json.Marshal(object(c.after))); string(got) != string(want) {
			t.Errorf("%s makes %s of %s", c.rules, got, c.before)
		}
		if (err != nil) != (c.failure != "") || !strings.Contains(fmt.Sprint(err), c.failure) {
			t.Errorf("%s on %s fails with %v, want %q", c.rules, c.before, err, c.failure)
		}
		if Idempotent(rules) != c.idempotent {
			t.Errorf("%s: idempotent is %t", c.rules, !c.idempotent)
		}
	}
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	for conversion, want := range map[string]string{
		"rules: [{from: .metadata.name, to: .a}]":                    "conversions[0].rules[0]: .metadata.name cannot be moved",
		"rules: [{from: '.a[].x', to: '.b[].x'}]":                    "the same lists",
		"rules: [{from: '.a[]', to: '.a[].x'}]":                      "does not end in a field",
		"rules: [{from: .a, to: .a}]":                                "no value",
		"rules: [{from: .a, to: b}]":                                 "invalid field path",
		"rules: [{from: .a, to: .b, value: 'other'}]":                "undeclared reference",
		"serveOld: true, rules: [{from: .a, to: .b, value: 'self'}]": "has no reverse",
	} {
		if _, err := declare("[{from: v1, to: v2, " + conversion + "}]"); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", conversion, err, want)
		}
	}
}

func TestChain(t *testing.T) {
	conversions := must(declare("[{from: a, to: a}, {from: a, to: b}, {from: b, to: b}, {from: b, to: c}, {from: c, to: a}]"))
	for stop, want := range map[string]string{"a": "a", "b": "ab bb b", "none": "ab bb bc c"} {
		chain, end := Chain(conversions, "a", func(version string) bool { return version == stop })
		got := ""
		for _, c := range chain {
			got += c.From + c.To + " "
		}
		if got+end != want {
			t.Errorf("up to %s: got %s, want %s", stop, got+end, want)
		}
	}
}
