package convert

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"

	"github.com/crdpm/crdpm/internal/schema"
	"github.com/crdpm/crdpm/internal/test/seeded"
	"github.com/crdpm/crdpm/internal/test/testcrd"
	"github.com/crdpm/crdpm/pkg/fieldpath"
	"github.com/crdpm/crdpm/pkg/release"
)

// threeVersions has a chain from v1 through v2 to v3, and v0, which no rule joins.
func threeVersions() *testcrd.CRD {
	typed := strings.NewReplacer("STR", "{type: string}", "INT", "{type: integer}", "OBJ", "type: object, properties:", "LIST", "type: array, items:").Replace
	def := testcrd.New("x.io", "Widget",
		testcrd.WithSpec("v0", typed(`{OBJ {size: {type: boolean}, ports: {LIST STR}, any: {x-kubernetes-preserve-unknown-fields: true}}}`)),
		testcrd.WithSpec("v1", typed(`{OBJ {size: STR, quota: INT, mode: {type: string, default: old}, tls: {OBJ {ca: STR}},
			target: {OBJ {name: STR, namespace: STR}}, ports: {LIST {OBJ {num: INT, note: STR}}}}}`)),
		testcrd.WithSpec("v2", typed(`{OBJ {size: INT, options: {OBJ {quota: INT, extra: STR}}, tls: {OBJ {ca: STR, sni: STR}},
			targets: {LIST {OBJ {name: STR}}}, ports: {LIST {OBJ {port: INT, weight: INT}}}}}`)),
		testcrd.WithSpec("v3", typed(`{OBJ {count: {type: integer, default: 1}, options: {type: object, additionalProperties: {x-kubernetes-int-or-string: true}},
			validation: {nullable: true, OBJ {ca: STR}}, targets: {LIST {OBJ {name: STR, kind: {type: string, default: Service}}}}}}`)),
	)
	def.Annotations = map[string]string{ServedAnnotation: EncodeServed([]release.Conversion{
		{From: "v1", To: "v2", Rules: rulesOf(`{from: .spec.target, to: .spec.targets, value: "[self]", reverse: "self[0]"}, {from: .spec.quota, to: .spec.options.quota},
			{from: ".spec.ports[].num", to: ".spec.ports[].port"}, {from: .spec.size, to: .spec.size, value: int(self), reverse: string(self)}`)},
		{From: "v2", To: "v3", Rules: rulesOf(`{from: .spec.size, to: .spec.count}, {from: .spec.tls, to: .spec.validation}`)},
	})}
	return def
}

func widget(version, spec string) schema.Object {
	return object(fmt.Sprintf("{apiVersion: x.io/%s, kind: Widget, metadata: {name: a}, spec: %s}", version, spec))
}

func annotationOf(obj schema.Object) string {
	return (&unstructured.Unstructured{Object: obj}).GetAnnotations()[KeptAnnotation]
}

func TestHubConverts(t *testing.T) {
	for _, c := range []struct {
		hub, from, spec, to, want string
		kept                      bool
	}{
		{"v2", "v1", "{mode: old, size: '3', target: {name: a}}", "v2", "{size: 3, targets: [{name: a}]}", false},
		{"v1", "v2", "{size: 3, targets: [{name: a}]}", "v1", "{mode: old, size: '3', target: {name: a}}", false},
		{"v3", "v1", "{mode: old, size: '3', tls: {ca: c}}", "v3", "{count: 3, validation: {ca: c}}", false},
		{"v2", "v3", "{count: 3}", "v1", "{mode: old, size: '3'}", false},
		{"v3", "v1", "{mode: old, ports: [{num: 1}], size: '3'}", "v2", "{size: 3}", true},
		{"v2", "v1", "{mode: old, size: large, quota: 1}", "v2", "{options: {quota: 1}}", true},
		{"v2", "v2", "{targets: []}", "v1", "{mode: old}", true},
		{"v2", "v2", "{size: 1, ports: [{port: 1}]}", "v0", "{}", true},
	} {
		got := must(must(NewHub(threeVersions(), c.hub)).Convert(widget(c.from, c.spec), "x.io/"+c.to))
		if want := widget(c.to, c.want); !reflect.DeepEqual(got["spec"], want["spec"]) || (annotationOf(got) != "") != c.kept {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestAnEditInBetweenWins(t *testing.T) {
	h := must(NewHub(threeVersions(), "v2"))
	const ports = "{ports: [{port: 1, weight: 10}, {port: 2, weight: 20}]}"
	for name, c := range map[string]struct{ stored, edited, want string }{
		"of the head":         {"{targets: [{name: a}, {name: b}]}", "{target: {name: z}}", "{targets: [{name: z}, {name: b}]}"},
		"naming the tail":     {"{targets: [{name: a}, {name: b}]}", "{target: {name: b}}", "{targets: [{name: b}]}"},
		"removing the head":   {"{targets: [{name: a}, {name: b}]}", "{}", "{}"},
		"reordering":          {ports, "{ports: [{num: 2}, {num: 1}]}", "{ports: [{port: 2, weight: 20}, {port: 1, weight: 10}]}"},
		"inserting":           {ports, "{ports: [{num: 3}, {num: 1}, {num: 2}]}", "{ports: [{port: 3}, {port: 1, weight: 10}, {port: 2, weight: 20}]}"},
		"of an item":          {ports, "{ports: [{num: 1}, {num: 3}]}", "{ports: [{port: 1, weight: 10}, {port: 3, weight: 20}]}"},
		"shifting":            {ports, "{ports: [{num: 2}, {num: 3}]}", "{ports: [{port: 2, weight: 20}, {port: 3}]}"},
		"of item and length":  {ports, "{ports: [{num: 3}]}", "{ports: [{port: 3}]}"},
		"removing a parent":   {"{tls: {ca: c, sni: s}}", "{}", "{}"},
		"filling a new place": {"{options: {extra: e}}", "{quota: 1}", "{options: {extra: e, quota: 1}}"},
		"emptying that place": {"{options: {extra: e, quota: 1}}", "{}", "{options: {extra: e}}"},
		"of a whole value":    {"{targets: []}", "{target: {name: z}}", "{targets: [{name: z}]}"},
	} {
		old := must(h.Convert(widget("v2", c.stored), "x.io/v1"))
		old["spec"] = object(c.edited)
		if got := must(h.Convert(old, "x.io/v2")); !reflect.DeepEqual(got["spec"], object(c.want)) {
			t.Errorf("%s: got %v, want %s", name, got["spec"], c.want)
		}
	}
}

func TestBadAnnotationsChangeNothing(t *testing.T) {
	h := must(NewHub(threeVersions(), "v2"))
	for _, text := range []string{
		"", "{", "null", `{"format":2,"versions":{"v2":{"fields":{"spec":{"fields":{"size":{"set":[1]}}}}}}}`,
		`{"format":1,"versions":{"v2":null}}`, `{"format":1,"versions":{"v2":{"set":[1],"fields":{"spec":null}}}}`,
		`{"format":1,"versions":{"v2":{"fields":{"kind":{"set":["X"]},"apiVersion":{"set":["x"]},"metadata":{"set":[{"name":"b"}]}}}}}`,
		`{"format":1,"versions":{"v2":{"fields":{"spec":{"fields":{"size":{"set":["text"]},"unknown":{"set":[1]},"options":{"if":"x","unset":true}}}}}}}`,
	} {
		old := unstructured.Unstructured{Object: widget("v1", "{mode: old, quota: 1}")}
		old.SetAnnotations(map[string]string{KeptAnnotation: text})
		if got := must(h.Convert(old.Object, "x.io/v2")); !reflect.DeepEqual(got, widget("v2", "{options: {quota: 1}}")) {
			t.Errorf("with %s: got %v", text, got)
		}
	}
}

func TestWhatHasNoRoomIsMarked(t *testing.T) {
	h, large := must(NewHub(threeVersions(), "v2")), strings.Repeat("x", 256<<10)
	crowded := unstructured.Unstructured{Object: widget("v1", "{mode: new}")}
	crowded.SetAnnotations(map[string]string{"a": large[1:]})
	for name, c := range map[string]struct {
		obj  schema.Object
		bulk string
	}{
		"a large field":        {widget("v1", "{mode: "+large+"}"), ".spec.mode"},
		"a partial object":     {must(h.Convert(widget("v2", "{options: {extra: "+large+"}}"), "x.io/v1")), "."},
		"no room for the mark": {crowded.Object, ".spec.mode"},
	} {
		for _, to := range []string{"x.io/v2", "x.io/v3"} {
			got := unstructured.Unstructured{Object: must(h.Convert(c.obj, to))}
			if err := validation.ValidateAnnotationsSize(got.GetAnnotations()); err != nil || !IsPartial(got.Object) {
				t.Errorf("%s is not marked in %s: %v", name, to, err)
			}
		}
		if bulk, overflows := h.Overflow(c.obj); !overflows || bulk.String() != c.bulk {
			t.Errorf("%s overflows at %s: %t", name, bulk, overflows)
		}
	}
}

func TestAMalformedEmbeddedResourceIsKept(t *testing.T) {
	const free = "{type: object, properties: {pod: {type: object, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-embedded-resource: %t}}}"
	def := testcrd.New("x.io", "Widget", testcrd.WithSpec("v2", fmt.Sprintf(free, true)), testcrd.WithSpec("v1", fmt.Sprintf(free, false)))
	def.Annotations = map[string]string{ServedAnnotation: EncodeServed(nil)}
	h, original := must(NewHub(def, "v2")), widget("v1", "{pod: {kind: 1, metadata: {name: a, labels: none}}}")
	converted := must(h.Convert(original, "x.io/v2"))
	if err := must(schema.Compile(def, "v2")).Prune(converted); err != nil {
		t.Errorf("the API server would fail a list: %v", err)
	}
	if got := must(h.Convert(converted, "x.io/v1")); !reflect.DeepEqual(got["spec"], original["spec"]) {
		t.Errorf("it came back as %v", got)
	}
}

// draw returns a value of a schema. Few scalars make for equal items, and for rules that fail.
func draw(t *rapid.T, node *schema.Node) any {
	if node.Nullable && rapid.Bool().Draw(t, "null") {
		return nil
	}
	switch node.Type {
	case "object":
		obj := schema.Object{}
		for _, key := range slices.Sorted(maps.Keys(node.Properties)) {
			if rapid.IntRange(0, 3).Draw(t, key) > 0 {
				obj[key] = draw(t, schema.Child(node, fieldpath.Field(key)))
			}
		}
		if node.AdditionalProperties != nil {
			obj[rapid.SampledFrom([]string{"quota", "extra", "a.b"}).Draw(t, "key")] = draw(t, node.AdditionalProperties.Structural)
		}
		return obj
	case "array":
		list := []any{}
		for range rapid.IntRange(0, 3).Draw(t, "length") {
			list = append(list, draw(t, node.Items))
		}
		return list
	case "boolean":
		return rapid.Bool().Draw(t, "boolean")
	case "integer":
		return rapid.SampledFrom([]int64{0, 1, 1<<62 + 1}).Draw(t, "integer")
	case "string":
		return rapid.SampledFrom([]string{"", "1", "01", "old", "<\"é"}).Draw(t, "string")
	default:
		return rapid.SampledFrom([]any{"1", int64(1)}).Draw(t, "either")
	}
}

func TestRoundTripsLoseNothing(t *testing.T) {
	def, versions, hubs := threeVersions(), map[string]*schema.Version{}, map[string]*Hub{}
	names := rapid.SampledFrom([]string{"v0", "v1", "v2", "v3"})
	for _, v := range def.Spec.Versions {
		versions[v.Name] = must(schema.Compile(def, v.Name))
		hubs[v.Name] = must(NewHub(def, v.Name))
	}
	seeded.Check(t, func(t *rapid.T) {
		from := names.Draw(t, "from")
		original := widget(from, "{}")
		original["spec"] = draw(t, schema.Child(versions[from].Structure, ".spec"))
		versions[from].Default(original)
		untouched := runtime.DeepCopyJSON(original)
		tour := append(rapid.SliceOfN(names, 1, 3).Draw(t, "through"), from)
		for name, h := range hubs {
			obj := original
			for _, to := range tour {
				// Each stop goes over the wire, and is pruned as the API server would.
				data := must(json.Marshal(must(h.Convert(obj, "x.io/"+to))))
				if obj = nil; json.Unmarshal(data, &obj) != nil || versions[to].Prune(obj) != nil {
					t.Fatalf("malformed: %s", data)
				}
			}
			if !reflect.DeepEqual(obj["spec"], untouched["spec"]) || !reflect.DeepEqual(original, untouched) || from == name && annotationOf(obj) != "" {
				t.Fatalf("with the hub %s, %v came back as %v", name, untouched, obj)
			}
		}
	})
}
