package manifest

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

const (
	thing     = "apiVersion: v1\nkind: Thing\nmetadata:\n  name: a\n"
	thingJSON = `{"apiVersion":"v1","kind":"Thing","metadata":{"name":"a"}}`
	crdHead   = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: a\n"
)

func utf16(t *testing.T, order unicode.Endianness, bom unicode.BOMPolicy, s string) string {
	t.Helper()
	wide, err := unicode.UTF16(order, bom).NewEncoder().String(s)
	if err != nil {
		t.Fatal(err)
	}
	return wide
}

func summary(objects []Object) string {
	var parts []string
	for _, o := range objects {
		parts = append(parts, fmt.Sprintf("%s %s/%s", o.Origin, o.Kind, o.Name))
	}
	return strings.Join(parts, ", ")
}

func TestWaysToSaveOneObject(t *testing.T) {
	crlf := strings.ReplaceAll(thing, "\n", "\r\n")
	for name, text := range map[string]string{
		"CRLF":              crlf,
		"BOM":               "\uFEFF" + thing,
		"UTF-16 LE":         utf16(t, unicode.LittleEndian, unicode.UseBOM, crlf),
		"UTF-16 BE":         utf16(t, unicode.BigEndian, unicode.UseBOM, thing),
		"empty documents":   "---\n--- # one\n# two\n---\nnull\n---\n" + thing + "---",
		"directive":         "%YAML 1.1\n---\n" + thing + "...\n",
		"flow":              "{kind: Thing, apiVersion: v1, metadata: {name: a}}",
		"JSON with tabs":    "{\n\t\"kind\": \"Thing\",\n\t\"apiVersion\": \"v1\",\n\t\"metadata\": {\"name\": \"\\u0061\"}\n}",
		"duplicate key":     thing + "kind: Other\nkind: Thing\n",
		"beside other data": "resources: [a.yaml]\n---\n" + thing,
		"typed list":        `{"apiVersion":"v1","kind":"ThingList","items":[{"metadata":{"name":"a"}}]}`,
	} {
		objects, err := Parse("f", []byte(text))
		if err != nil || len(objects) != 1 || string(objects[0].JSON) != thingJSON {
			t.Errorf("%s: got %v, %v", name, objects, err)
		}
	}
}

func TestYAMLMeansWhatItMeansToKubectl(t *testing.T) {
	text := thing + `spec:
  words: [yes, No, on, OFF, y, ~, "yes", =, 2001-01-01, 1:30, !!str 5, !!binary aGk=]
  numbers: [010, 0x1F, 1_000, 1e3, 1.0, 1.10, 9007199254740993, 18446744073709551615]
  keys: {1: a, 1.5: b, on: c}
  base: &base {a: 1, b: 2}
  merged: {<<: *base, b: 3}
  twice: 1
  twice: 2
  description: "{{ .Values.text }}"
  last: |
    no line feed`
	want, err := yaml.YAMLToJSON([]byte(text + "\n"))
	if err != nil {
		t.Fatal(err)
	}
	objects, err := Parse("f", []byte(text))
	if err != nil || string(objects[0].JSON) != string(want) {
		t.Errorf("got %v, %v\nwant %s", objects, err, want)
	}
}

func TestOrigins(t *testing.T) {
	item := "- apiVersion: v1\n  kind: Thing\n  metadata: {name: a}\n  spec:\n  - x\n"
	for text, want := range map[string]string{
		"# licence\n\n" + thing + "---\n\n" + thing:                          "f:3 Thing/a, f:9 Thing/a",
		thing + "...\n" + thing:                                              "f:1 Thing/a, f:6 Thing/a",
		thingJSON + "\n\n" + thingJSON + thingJSON:                           "f:1 Thing/a, f:3 Thing/a, f:3 Thing/a",
		thingJSON + "\n---\n" + thingJSON:                                    "f:1 Thing/a, f:3 Thing/a",
		"apiVersion: v1\nitems:\n" + item + item + "kind: List":              "f:3 Thing/a, f:8 Thing/a",
		"apiVersion: v1\nitems: []\nkind: List":                              "",
		"apiVersion: x/v1\nkind: AllowList\nmetadata: {name: a}\nitems: [b]": "f:1 AllowList/a",
	} {
		objects, err := Parse("f", []byte(text))
		if got := summary(objects); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	laughs := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		laughs += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	second, own := thing+"---\n", "apiVersion: crdpm.dev/v1alpha1\nkind: APIRequirement\n"
	for _, c := range []struct{ name, text, want string }{
		{"empty", "", "f: is empty"},
		{"comments", "# licence\n---\n", "f: is empty"},
		{"HTML", "\n<!DOCTYPE html>\n<title>404</title>", "f:2: is not a Kubernetes object"},
		{"404", "404: Not Found", "f:1: is not a Kubernetes object"},
		{"API error", `{"message": "Not Found"}`, "f:1: is not a Kubernetes object"},
		{"gzip", "\x1f\x8b\x08\x00\x00", "f:1: is not valid UTF-8"},
		{"Latin-1", thing + "x: caf\xe9\n", "f:5: is not valid UTF-8"},
		{"half a character", "\xff\xfea\x00b", "f:1: is not a Kubernetes object"},
		{"other data", "replicas: 1", "f:1: holds no Kubernetes object"},
		{"no kind", second + "apiVersion: v1\n", "f:6: the object has no kind"},
		{"no apiVersion", "kind: Thing\n", "f:1: the object has no apiVersion"},
		{"no head", second + "spec: {}\n", "f:6: the object has no apiVersion"},
		{"wrong case", "apiVersion: v1\nKind: Thing\n", `did you mean "kind"?`},
		{"bare list", "[" + thingJSON + "]", "f:1: is a bare list"},
		{"list without items", "apiVersion: v1\nkind: List\n", `no list of "items"`},
		{"item without kind", "apiVersion: v1\nkind: List\nitems:\n- metadata: {}\n", "f:4: the object has no apiVersion"},
		{"joined files", thing + thing, "f:7: a second object would replace the one at line 1"},
		{"text after separator", thing + "--- x\n", `f:5: only a comment may follow "---"`},
		{"scanner error", second + thing + "x: a: b\nz: 1\n", "f:10: invalid YAML: mapping values"},
		{"parser error", second + thing + " x: a\nz: 1\n", "f:10: invalid YAML: did not find expected key"},
		{"tab", thing + "spec:\n\tx: 1\n", "f:6: invalid YAML: found character that cannot start"},
		{"no-break space", "apiVersion:\u00a0v1\nkind: Thing\n", "f:2: invalid YAML"},
		{"indented with no-break spaces", thing + "spec:\n\u00a0\u00a0x: 1\n", "f:6: the line is indented with a no-break space"},
		{"a constraint as a tag", own + "spec:\n  constraint: != v1.2.0\n", "f:4: " + quoteIt},
		{"a constraint as only a tag", own + "spec: {constraint: !=v1.2.0 }\n", "f:3: " + quoteIt},
		{"a constraint as a block", own + "spec:\n  constraint: >1\n  export: a\n", "f:4: " + quoteIt},
		{"a constraint in a list", "apiVersion: v1\nkind: List\nitems:\n- apiVersion: crdpm.dev/v1alpha1\n  a: >1\n", "f:5: " + quoteIt},
		{"a range", own + "version: >=1.1.0\nz: 1\n", "f:3: invalid YAML"},
		{"any version", own + "version: *\nz: 1\n", "f:3: invalid YAML"},
		{"a path in a list", own + "fields: [.spec.a[].b]\nz: 1\n", "f:3: invalid YAML"},
		{"code fence", "```yaml\n" + thing + "```\n", "f:1: invalid YAML"},
		{"merge conflict", thing + "<<<<<<< HEAD\nx: 1\n", "f:6: invalid YAML"},
		{"JSON comment", "// note\n{\n\"a\": 1\n}", "f:3: invalid YAML"},
		{"open quote", thing + "x: \"abc", "f:5: invalid YAML: found unexpected end of stream"},
		{"cut JSON", "{\n\"kind\": \"Thi", "f:2: the JSON ends too early"},
		{"bad JSON", "{\n\"a\": 1\n\"b\": 2\n}", "f:3: invalid JSON"},
		{"infinity", thing + "x: .inf\n", "f:1: the number +Inf"},
		{"template line", "{{- if .Values.crds }}\n" + thing + "{{- end }}\n", "f:1: is an unrendered Helm template"},
		{"template value", second + thing + "  namespace: {{ .Values.x }}\n", "f:10: is an unrendered Helm template, with {{ .Values.x }}: render the chart with `helm template`"},
		{"template alone", `{{ include "crds" . }}`, "f:1: is an unrendered Helm template"},
		{"template in a label", crdHead + "  labels:\n    app: '{{ template \"x\" . }}'\n", "f:6: is an unrendered Helm template"},
		{"template in an annotation", crdHead + "  annotations:\n    ca: '{{ .Release.Namespace }}/ca'\n", "f:6: is an unrendered Helm template"},
		{"braces beside a fault", thing + "description: |\n  {{ .Values.x }}\nx: a: b\n", "f:7: invalid YAML"},
		{"nested aliases", thing + laughs, "aliases expand past the limit"},
		{"aliased text", thing + "a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("*a,", 900) + "]", "aliases expand past the limit"},
		{"deep", thing + "x: " + nested(MaxDepth+1), "nests deeper than the limit"},
		{"very deep JSON", `{"x":` + nested(20000) + "}", "f:1: invalid JSON"},
		{"large", strings.Repeat("#", MaxFileSize+1), "f: is larger than the limit of 64 MiB"},
	} {
		if _, err := Parse("f", []byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.name, err, c.want)
		}
	}
}

func TestBracesAsText(t *testing.T) {
	text := crdHead + `  annotations:
    docs: "write {{ name }} for the name"
    kubectl.kubernetes.io/last-applied-configuration: '{"description":"{{ .Values.x }}"}'
spec:
  # {{- if .Values.x }}
  versions:
  - description: |
      {{ include "x" . }}
    default: "{{ .Release.Name }}"
`
	if objects, err := Parse("f", []byte(text)); err != nil || len(objects) != 1 {
		t.Errorf("got %d objects, %v", len(objects), err)
	}
}

// A file in a folder need not be a manifest, but what should have been one is never passed over.
func TestFailedDownloadsInAFolder(t *testing.T) {
	for name, text := range map[string]string{
		"a page":              "<!DOCTYPE html>\n<title>404</title>",
		"a page that is YAML": "<p>Error: gone</p>",
		"a status":            "404: Not Found",
		"a message":           `{"message": "Not Found"}`,
		"a pointer":           "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
		"zeros":               "\x00\x00\x00\x00",
		"UTF-16 with no mark": utf16(t, unicode.LittleEndian, unicode.IgnoreBOM, "# licence\n"+thing),
		"UTF-32":              "\xff\xfe\x00\x00a\x00\x00\x00:\x00\x00\x00",
	} {
		if _, err := new(Parser).ParseInFolder("f", []byte(text)); err == nil || !strings.HasPrefix(err.Error(), "f:") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
