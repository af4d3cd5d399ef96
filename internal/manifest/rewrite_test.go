package manifest_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/crdpm/crdpm/internal/convert"
	"github.com/crdpm/crdpm/internal/manifest"
	"github.com/crdpm/crdpm/internal/test/seeded"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// rewritten applies rules, each "FROM TO [VALUE]", to the objects of kind W in a text.
func rewritten(text string, written ...string) (after string, want []map[string]any, _ error) {
	var rules []release.Rule
	for _, rule := range written {
		words := append(strings.Fields(rule), "")
		from, _ := fieldpath.Parse(words[0])
		to, _ := fieldpath.Parse(words[1])
		rules = append(rules, release.Rule{From: from, To: to, Value: words[2]})
	}
	compiled, err := convert.Compile(rules)
	if err != nil {
		return "", nil, err
	}
	files, err := manifest.Rewrite(strings.NewReader(text), []string{"-"}, func(o manifest.Object) (*manifest.Revision, error) {
		var content map[string]any
		if err := kubejson.Unmarshal(o.JSON, &content); err != nil || o.Kind != "W" {
			return nil, err
		}
		_, _ = compiled.Apply(content) // A move that fails is left out.
		content["apiVersion"], want = "g/v2", append(want, content)
		return &manifest.Revision{Content: content, Follow: func(p fieldpath.Path) (fieldpath.Path, bool) { return convert.Follow(rules, p) }}, nil
	})
	if err != nil {
		return "", nil, err
	}
	return string(files[0].After), want, nil
}

func TestRewriteKeepsTheText(t *testing.T) {
	const old, now = "apiVersion: g/v1\nkind: W\n", "apiVersion: g/v2\nkind: W\n"
	wide := func(order unicode.Endianness, s string) string {
		s, _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(s)
		return s
	}
	for name, c := range map[string]struct{ rule, before, after string }{
		"a rename": {".spec.a .spec.b",
			"# Top.\n---\napiVersion: 'g/v1'   # Why.\nkind:   W\n\nspec:\n    z: 0x10\n\n    # Above.\n    \"a\":  |\n      # text\n    c: [1,  2]\n# End.\n---\napiVersion:  v1\nkind: Pod",
			"# Top.\n---\napiVersion: 'g/v2'   # Why.\nkind:   W\n\nspec:\n    z: 0x10\n\n    # Above.\n    \"b\":  |\n      # text\n    c: [1,  2]\n# End.\n---\napiVersion:  v1\nkind: Pod"},
		"into a list":      {".spec.a .spec.b [self]", old + "spec:\n  l:\n  - x\n  a: # One.\n    # Two.\n    k: 'v'\n    j: w\n", now + "spec:\n  l:\n  - x\n  b: # One.\n    # Two.\n  - k: 'v'\n    j: w\n"},
		"within a list":    {".l[].a .l[].b.c", old + "l:\n# One.\n- a: 1 # Two.\n  z: 2\n- z:  3\n", now + "l:\n# One.\n- b:\n    c: 1 # Two.\n  z: 2\n- z:  3\n"},
		"after a dash":     {".l[].a .l[].b", old + "l:\n- # One.\n  a: x\n", now + "l:\n- # One.\n  b: x\n"},
		"flow over lines":  {".l[].a .l[].b", old + "l: [ # One.\n  {a: 'x # y'}, # Two.\n  # Three.\n  {a: z},\n] # Four.\n", now + "# One.\n# Four.\nl: [\n  {b: 'x # y'}, # Two.\n  # Three.\n  {b: z},\n]\n"},
		"flow that stays":  {".l[].a .l[].b", old + "l: [\n  {a: 1},\n  {j: ~,\n   y: [1,\n 2]}\n]\n", now + "l: [\n  {b: 1},\n  {\n    j: ~,\n    y: [\n      1,\n      2,\n    ],\n  },\n]\n"},
		"all in flow":      {".a .b", "{\n  apiVersion: g/v1, # One.\n  kind: W,\n  # Two.\n  a: 1, # Three.\n}\n", "{\n  apiVersion: g/v2, # One.\n  kind: W,\n  # Two.\n  b: 1, # Three.\n}\n"},
		"within a map":     {".m.*.a .m.*.b", old + "m:\n  k:\n    a: 1 # K.\n  j:\n    a: 2 # J.\n", now + "m:\n  k:\n    b: 1 # K.\n  j:\n    b: 2 # J.\n"},
		"out of a parent":  {".p.a .a", old + "# One.\np: # Two.\n  a: 1\n", now + "# One.\n# Two.\na: 1\n"},
		"out of one item":  {".l[].p.a .l[].a", old + "l:\n- z: 1\n  # One.\n  p:\n    a: 1\n- p: {b: 1}\n", now + "l:\n- z: 1\n  # One.\n  a: 1\n- p: {b: 1}\n"},
		"a merge":          {".s.a .s.b", old + "d: &d {k: 1}\ns:\n  <<: *d\n  a: 2 # One.\n", now + "d: &d {k: 1}\ns:\n  b: 2 # One.\n  k: 1\n"},
		"below itself":     {".l .l.items", old + "# One.\nl:\n- x # Two.\n", now + "# One.\nl:\n  items:\n  - x # Two.\n"},
		"flow":             {".s.a .s.b", old + "s: {z: 'x', a: \"y\"} # One.\n", now + "s: {z: 'x', b: \"y\"} # One.\n"},
		"an anchor stays":  {".s.a .s.b", old + "k: &k 1\ns:\n  a: *k\n", now + "k: &k 1\ns:\n  b: *k\n"},
		"an anchor parts":  {".s.a .s.b", old + "s: &s\n  a: 1\nt: *s\n", now + "s: &s\n  b: 1\nt:\n  a: 1\n"},
		"Windows":          {".a .b.c", "\uFEFFapiVersion: g/v1\r\nkind: W\r\na: é", "\uFEFFapiVersion: g/v2\r\nkind: W\r\nb:\r\n  c: é"},
		"UTF-16 LE":        {".a .b", wide(unicode.LittleEndian, old+"a: é\r\n"), wide(unicode.LittleEndian, now+"b: é\r\n")},
		"UTF-16 BE":        {".a .b", wide(unicode.BigEndian, old+"a: é\n"), wide(unicode.BigEndian, now+"b: é\n")},
		"a list of them":   {".a .b", "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1,  kind: Pod, a: 1}\n- apiVersion: g/v1\n  kind: W\n  a: 1 # One.\n", "apiVersion: v1\nkind: List\nitems:\n- {apiVersion: v1,  kind: Pod, a: 1}\n- apiVersion: g/v2\n  kind: W\n  b: 1 # One.\n"},
		"JSON":             {".a .b.c", "{\n\t\"kind\": \"W\",\n\t\"a\": [\n\t\t1.0\n\t],\n\t\"apiVersion\": \"g/v1\"\n}\n", "{\n\t\"kind\": \"W\",\n\t\"b\": {\n\t\t\"c\": [\n\t\t\t1.0\n\t\t]\n\t},\n\t\"apiVersion\": \"g/v2\"\n}\n"},
		"a stream of JSON": {".a .b", strings.Repeat(`{"kind":"W","apiVersion":"g/v1","a":"\u00e9"} `, 2), strings.Repeat(`{"kind":"W","apiVersion":"g/v2","b":"\u00e9"} `, 2)},
	} {
		if got, _, err := rewritten(c.before, c.rule); err != nil || got != c.after {
			t.Errorf("%s: %v, got:\n%s\nwant:\n%s", name, err, got, c.after)
		}
	}
}

func anyValue(depth int) *rapid.Generator[any] {
	scalar := rapid.SampledFrom([]any{nil, true, 7, 1.5, "", "x", "yes", "010", "a: b # c", "two\n# lines\n", "kept\n\n", " é", "- x"})
	if depth == 0 {
		return scalar
	}
	below := anyValue(depth - 1)
	object := rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "c"}), below, 0, 3).AsAny()
	return rapid.OneOf(object, object, rapid.SliceOfN(below, 0, 2).AsAny(), scalar)
}

// The text must read as what the rules, which a cluster goes by too, make of the object.
func TestRewriteGivesWhatTheRulesGive(t *testing.T) {
	rules := []string{".spec.a .spec.d", ".spec.a .spec.a.b", ".spec.a.b .spec.c", ".spec.b .spec.b [self]", ".spec.c .top.deep", ".spec[].a .spec[].e.f",
		".spec.*.a .spec.*.on", ".spec.b[].c .spec.b[].g {'k':self,'n':'no'}", ".spec.a.a .spec.b.b"}
	styles := []func(any) ([]byte, error){json.Marshal, yaml.Marshal, kubeyaml.Marshal, func(v any) ([]byte, error) { return json.MarshalIndent(v, "", "  ") },
		func(v any) ([]byte, error) { data, err := json.Marshal(v); return append(data, " # Flow."...), err },
		func(v any) ([]byte, error) {
			data, err := json.MarshalIndent(v, "", "  ")
			return append(data, " # Flow, over lines."...), err
		}}
	seeded.Check(t, func(t *rapid.T) {
		var object any = map[string]any{"apiVersion": "g/v1", "kind": "W", "spec": anyValue(4).Draw(t, "spec")}
		if rapid.Bool().Draw(t, "in a list") {
			object = map[string]any{"apiVersion": "v1", "kind": "List", "items": []any{object, object}}
		}
		data, _ := styles[rapid.IntRange(0, len(styles)-1).Draw(t, "style")](object)
		text := strings.ReplaceAll(string(data), "\n", rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "line ending"))
		after, want, err := rewritten(text, rapid.SliceOfN(rapid.SampledFrom(rules), 1, 4).Draw(t, "rules")...)
		if err != nil {
			t.Fatalf("%v:\n%s", err, text)
		}
		objects, err := manifest.Load(strings.NewReader(after), "-")
		if err != nil || !slices.EqualFunc(objects, want, func(o manifest.Object, want map[string]any) bool {
			var got map[string]any
			return kubejson.Unmarshal(o.JSON, &got) == nil && reflect.DeepEqual(got, want)
		}) {
			t.Fatal(fmt.Sprintln(err, want) + after)
		}
	})
}
