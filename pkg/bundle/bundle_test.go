package bundle

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
)

// widgets is in canonical form.
const widgets = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    team: shop
  name: widgets.example.com
spec:
  group: example.com
  names:
    kind: Widget
    plural: widgets
  scope: Namespaced
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: |-
          A widget.

          It may hold {{ .Values.x }} & <more>.
        properties:
          size:
            type: integer
        type: object
    served: true
    storage: true
`

const policy = `apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: widgets.example.com}
spec:
  matchConstraints: {}
  validations: [{expression: "true"}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: widgets.example.com}
spec: {policyName: widgets.example.com, validationActions: [Deny]}
`

const (
	configMap  = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: c}\n"
	oldWidgets = `apiVersion: apiextensions.k8s.io/v1beta1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  version: v1
`
)

func edit(text string, oldnew ...string) string {
	return strings.NewReplacer(oldnew...).Replace(text)
}

func load(documents ...string) (*Bundle, error) {
	return Load(strings.NewReader(strings.Join(documents, "---\n")), "-")
}

func mustLoad(t *testing.T, documents ...string) *Bundle {
	t.Helper()
	b, err := load(documents...)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v\nwant an error with %q", err, want)
	}
}

func TestLoad(t *testing.T) {
	b := mustLoad(t, widgets, configMap, policy, edit(widgets, "widget", "gadget", "Widget", "Gadget"), widgets)
	if len(b.CRDs) != 2 || b.CRDs[0].Name != "gadgets.example.com" || b.CRDs[1].Spec.Names.ListKind != "" {
		t.Errorf("want two CRDs, sorted and not defaulted; got %v", b.CRDs)
	}
	want := []string{"ValidatingAdmissionPolicy/widgets.example.com", "ValidatingAdmissionPolicyBinding/widgets.example.com"}
	if !slices.Equal(b.Policies(), want) {
		t.Errorf("got policies %v", b.Policies())
	}
	if err := b.Validate(t.Context()); err != nil {
		t.Error(err)
	}
	if files := roundTrip(t, b); len(files) != 4 {
		t.Errorf("got %d files", len(files))
	}
}

func TestLoadStripsWhatAClusterAdded(t *testing.T) {
	live := edit(widgets, "  labels:\n", `  uid: "1"
  resourceVersion: "2"
  generation: 3
  creationTimestamp: null
  namespace: default
  finalizers: [a]
  managedFields: [{manager: helm}]
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: "{}"
    meta.helm.sh/release-name: shop
    crdpm.dev/version: v1.0.0
  labels:
    crdpm.dev/export: widgets
`) + "status: {storedVersions: [v1]}\n"
	for _, text := range []string{widgets, live, edit(live, "\n", "\r\n"), string(mustLoad(t, widgets).CRDs[0].JSON)} {
		if files := roundTrip(t, mustLoad(t, text)); files[0].Name != "widgets.example.com.yaml" || string(files[0].Data) != widgets {
			t.Errorf("got %s", files)
		}
	}
}

func TestLoadRefuses(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{configMap, "no CustomResourceDefinition in stdin"},
		{policy, "no CustomResourceDefinition in stdin"},
		{widgets + "---\n" + edit(widgets, "integer", "string"), "stdin:28: CustomResourceDefinition widgets.example.com: is also given, with different content, at stdin:1"},
		{edit(widgets, "Definition", "Defintion"), `did you mean "CustomResourceDefinition"?`},
		{edit(widgets, "k8s.io/v1", "k8s.oi/v1"), `did you mean "apiextensions.k8s.io/v1"?`},
		{edit(widgets, "versions:", "verisons:"), `did you mean "versions"?`},
		{edit(widgets, "name: widgets", "name: ../widgets"), "must be a DNS name"},
		{edit(widgets, "team: shop", "team: 1.0"), ".metadata.labels.team must be text"},
		{oldWidgets + "  preserveUnknownFields: false\n", `has no schema for version "v1"`},
		{oldWidgets + "  validation: {openAPIV3Schema: {anyOf: [{properties: {a: {type: string}}}]}}\n", "generate the CRD again as apiextensions.k8s.io/v1"},
	} {
		_, err := load(c.text)
		wantError(t, err, c.want)
	}
}

func TestEveryCutIsRefused(t *testing.T) {
	whole := edit(widgets, "widget", "gadget") + "---\n"
	for n := 1; n < len(widgets)-len("rue\n"); n++ {
		if _, err := load(whole + widgets[:n]); err == nil {
			t.Errorf("accepted a CRD that ends with %q", widgets[max(0, n-30):n])
		}
	}
}

func TestParseRefusesAnythingElse(t *testing.T) {
	crd := File{"a.yaml", []byte(widgets)}
	_, err := Parse([]File{crd, {"b.yaml", []byte(configMap)}})
	wantError(t, err, "b.yaml:1: ConfigMap c: a release may hold only CRDs")
	_, err = Parse([]File{crd, {"kustomization.yaml", []byte("resources: []")}})
	wantError(t, err, "kustomization.yaml: holds no Kubernetes object")
	_, err = Parse(nil)
	wantError(t, err, "no CustomResourceDefinition")
}

func TestV1beta1KeepsUnknownFields(t *testing.T) {
	for _, validation := range []string{
		"",
		"  validation: {openAPIV3Schema: {properties: {metadata: {type: object}, spec: {properties: {parts: {type: array, items: {type: object}}}}}}}\n",
	} {
		b := mustLoad(t, oldWidgets+validation)
		if err := b.Validate(t.Context()); err != nil {
			t.Fatal(err)
		}
		roundTrip(t, b)
		var props apiextensions.JSONSchemaProps
		if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(b.CRDs[0].Spec.Versions[0].Schema.OpenAPIV3Schema, &props, nil); err != nil {
			t.Fatal(err)
		}
		structural, err := schema.NewStructural(&props)
		if err != nil {
			t.Fatal(err)
		}
		object := func() any {
			return map[string]any{"a": "1", "spec": map[string]any{"b": "2", "parts": []any{map[string]any{"c": "3"}}}}
		}
		pruned := object()
		pruning.Prune(pruned, structural, true)
		if !reflect.DeepEqual(pruned, object()) {
			t.Errorf("pruned to %v", pruned)
		}
	}
}

func TestValidate(t *testing.T) {
	size := func(schema string) string { return edit(widgets, "size:\n            type: integer", "size: "+schema) }
	for _, c := range []struct{ text, want string }{
		{size("{type: integer, maximun: 3}"), `unknown field .spec.versions[0].schema.openAPIV3Schema.properties.size.maximun: did you mean "maximum"?`},
		{size("{}"), "stdin:1: CustomResourceDefinition widgets.example.com: the API server would refuse it:\n  spec.versions[*].schema.openAPIV3Schema.properties[size].type: Required value"},
		{size("{type: integer, default: x}"), "must be of type integer"},
		{size("{type: integer, x-kubernetes-validations: [{rule: self.x}]}"), "compilation failed"},
		{edit(widgets, "plural: widgets", "plural: things"), `must be spec.names.plural+"."+spec.group`},
		{widgets + "---\n" + edit(widgets, "widgets", "gadgets"), `the kind "Widget" is already taken by gadgets.example.com (stdin:28)`},
		{widgets + "---\n" + edit(widgets, "widgets", "gadgets", "kind: Widget", "kind: Gadget\n    shortNames: [widget]"), `the name "widget" is already taken`},
		{widgets + "---\n" + edit(policy, "expression", "expresion"), `did you mean "expression"?`},
		{widgets + "---\n" + edit(policy, ", validationActions: [Deny]", ""), "needs spec.policyName and spec.validationActions"},
	} {
		wantError(t, mustLoad(t, c.text).Validate(t.Context()), c.want)
	}
}

func TestValidateIsBrief(t *testing.T) {
	var crds []string
	for _, letter := range "abcdefghijklmnop" {
		rule := "{rule: self." + strings.Repeat("x", 5000) + "},"
		crds = append(crds, edit(widgets, "example.com", string(letter)+".example.com",
			"type: integer", "type: integer\n            x-kubernetes-validations: ["+strings.Repeat(rule, 8)+"]"))
	}
	err := mustLoad(t, crds...).Validate(t.Context())
	wantError(t, err, "\nand 6 more")
	if most := maxErrorLength; err != nil && len(err.Error()) > most {
		t.Errorf("the error has %d bytes, more than %d", len(err.Error()), most)
	}
}

func TestValidateStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := mustLoad(t, widgets).Validate(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
